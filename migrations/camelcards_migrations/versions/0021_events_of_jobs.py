"""An event names its job or batch, and those whose job or batch was deleted go too."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

# The `data` of these events begins with {"id":"UUID". SQLite stores a UUID without its hyphens.
ID_IN_DATA = {
    "postgresql": "CAST(substr(events.data, 8, 36) AS uuid)",
    "sqlite": "replace(substr(events.data, 8, 36), '-', '')",
}


def upgrade() -> None:
    _link("job_key", "jobs", "type IN ('job.succeeded', 'job.failed')")
    _link("batch_key", "batches", "type = 'batch.finished'")


def _link(column: str, table: str, has_type: str) -> None:
    its_id = ID_IN_DATA[op.get_bind().dialect.name]
    op.add_column("events", sa.Column(column, sa.BigInteger))
    op.execute(
        f"UPDATE events SET {column} = (SELECT key FROM {table} WHERE {table}.id = {its_id})"
        f" WHERE {has_type}"
    )
    orphans = f"FROM events WHERE {has_type} AND {column} IS NULL"
    # SQLite does not cascade during a migration.
    op.execute(f"DELETE FROM deliveries WHERE event_key IN (SELECT key {orphans})")
    op.execute(f"DELETE {orphans}")
    is_set = sa.text(f"{column} IS NOT NULL")
    op.create_index(
        f"ix_events_{column}", "events", [column], postgresql_where=is_set, sqlite_where=is_set
    )
