"""Where runs are kept: SQLite, PostgreSQL, CSV and JSON Lines."""
