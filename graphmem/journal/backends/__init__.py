"""Where a journal is stored: a SQLite file or a PostgreSQL server."""
