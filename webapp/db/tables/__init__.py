"""The schema, one area a module. Alembic's migrations create it; a test holds the two together."""
