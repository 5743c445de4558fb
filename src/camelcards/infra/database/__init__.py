"""The engine, the tables, and most of what differs between SQLite and PostgreSQL."""
