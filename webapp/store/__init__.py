"""Tables and queries. All SQL lives here, and runs on SQLite and PostgreSQL alike."""
