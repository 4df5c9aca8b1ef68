"""A fleet's PostgreSQL database. It needs psycopg2, which is optional."""
