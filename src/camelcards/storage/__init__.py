"""The engine, the tables, and all that differs between SQLite and PostgreSQL."""
