"""Running an installation: serving, health, backups."""
