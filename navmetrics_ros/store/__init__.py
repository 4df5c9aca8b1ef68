"""Where runs are kept: SQLite and PostgreSQL, behind one query interface."""
