"""A webhook's keys and health, and running counts of its pending deliveries.

Triggers keep the counts, because deliveries are also deleted by cascades from their events.
"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)

# SQLite has one writer, so one row for each webhook is enough.
SQLITE_TRIGGERS = [
    """CREATE TRIGGER count_inserted_deliveries AFTER INSERT ON deliveries BEGIN
        INSERT INTO delivery_counts (key, webhook_key, pending)
        VALUES (NEW.webhook_key, NEW.webhook_key, NEW.due_at IS NOT NULL)
        ON CONFLICT (key) DO UPDATE SET pending = pending + excluded.pending;
    END""",
    """CREATE TRIGGER count_updated_deliveries AFTER UPDATE OF due_at ON deliveries
    WHEN (OLD.due_at IS NULL) <> (NEW.due_at IS NULL) BEGIN
        UPDATE delivery_counts SET pending = pending + (OLD.due_at IS NULL) - (NEW.due_at IS NULL)
        WHERE key = NEW.webhook_key;
    END""",
    """CREATE TRIGGER count_deleted_deliveries AFTER DELETE ON deliveries
    WHEN OLD.due_at IS NOT NULL BEGIN
        UPDATE delivery_counts SET pending = pending - 1 WHERE key = OLD.webhook_key;
    END""",
]

# A transaction adds to any unlocked row of the webhook, or else inserts one. So it never waits
# for a count, and counts cannot deadlock. The insert skips a webhook that is being deleted.
POSTGRESQL_FUNCTION = """
CREATE FUNCTION count_{name}_deliveries() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE change record;
BEGIN
    FOR change IN
        SELECT webhook_key, sum(amount) AS amount FROM ({changes}) AS changes
        GROUP BY webhook_key HAVING sum(amount) <> 0
    LOOP
        UPDATE delivery_counts SET pending = pending + change.amount WHERE key = (
            SELECT key FROM delivery_counts WHERE webhook_key = change.webhook_key
            LIMIT 1 FOR UPDATE SKIP LOCKED
        );
        IF NOT FOUND THEN
            INSERT INTO delivery_counts (webhook_key, pending)
            SELECT key, change.amount FROM webhooks WHERE key = change.webhook_key;
        END IF;
    END LOOP;
    RETURN NULL;
END $$"""
ADDED = "SELECT webhook_key, 1 AS amount FROM new_rows WHERE due_at IS NOT NULL"
REMOVED = "SELECT webhook_key, -1 AS amount FROM old_rows WHERE due_at IS NOT NULL"
NEW_ROWS, OLD_ROWS = "NEW TABLE AS new_rows", "OLD TABLE AS old_rows"
POSTGRESQL_TRIGGERS = [
    ("inserted", "INSERT", NEW_ROWS, ADDED),
    ("updated", "UPDATE", f"{OLD_ROWS} {NEW_ROWS}", f"{ADDED} UNION ALL {REMOVED}"),
    ("deleted", "DELETE", OLD_ROWS, REMOVED),
]


def upgrade() -> None:
    op.add_column("webhooks", sa.Column("created_by", sa.Uuid))
    op.add_column("webhooks", sa.Column("url_changed_by", sa.Uuid))
    op.add_column("webhooks", sa.Column("disabled_reason", sa.String(16)))
    op.add_column("webhooks", sa.Column("failing_since", TIME))
    op.add_column("webhooks", sa.Column("paused_until", TIME))
    # Or a dead receiver would look well until its next retry, which may be hours away.
    op.execute(
        "UPDATE webhooks SET failing_since = CURRENT_TIMESTAMP WHERE enabled AND key IN"
        " (SELECT webhook_key FROM deliveries WHERE due_at IS NOT NULL AND failures > 0)"
    )
    pending = sa.text("due_at IS NOT NULL")
    op.create_index(
        "ix_deliveries_oldest",
        "deliveries",
        ["webhook_key", "queued_at"],
        postgresql_where=pending,
        sqlite_where=pending,
    )
    op.create_table(
        "delivery_counts",
        sa.Column("key", KEY, primary_key=True),
        sa.Column(
            "webhook_key",
            KEY,
            sa.ForeignKey("webhooks.key", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("pending", sa.BigInteger, nullable=False),
    )
    counts = "webhook_key, count(due_at) FROM deliveries GROUP BY webhook_key"
    if op.get_bind().dialect.name == "sqlite":
        for trigger in SQLITE_TRIGGERS:
            op.execute(trigger)
        op.execute(
            f"INSERT INTO delivery_counts (key, webhook_key, pending) SELECT webhook_key, {counts}"
        )
    else:
        for name, operation, tables, changes in POSTGRESQL_TRIGGERS:
            op.execute(POSTGRESQL_FUNCTION.format(name=name, changes=changes))
            op.execute(
                f"CREATE TRIGGER count_{name}_deliveries AFTER {operation} ON deliveries"
                f" REFERENCING {tables} EXECUTE FUNCTION count_{name}_deliveries()"
            )
        op.execute(f"INSERT INTO delivery_counts (webhook_key, pending) SELECT {counts}")
