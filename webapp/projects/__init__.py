"""Projects: making and finding them, their guidelines and their audit log."""
