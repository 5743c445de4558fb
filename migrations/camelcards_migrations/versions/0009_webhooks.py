"""Webhooks and their deliveries."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "webhooks",
        sa.Column("key", KEY, primary_key=True),
        sa.Column("id", sa.Uuid, nullable=False, unique=True),
        sa.Column("project_key", sa.BigInteger, nullable=False, server_default="1", index=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("types", sa.JSON),
        sa.Column("enabled", sa.Boolean, nullable=False),
        sa.Column("secret", sa.String(64), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
    )
    pending = sa.text("due_at IS NOT NULL")
    op.create_table(
        "deliveries",
        sa.Column("key", KEY, primary_key=True),
        sa.Column(
            "webhook_key", KEY, sa.ForeignKey("webhooks.key", ondelete="CASCADE"), nullable=False
        ),
        sa.Column(
            "event_key", KEY, sa.ForeignKey("events.key", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("event_id", sa.Uuid, nullable=False, index=True),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
        sa.Column("queued_at", TIME, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False, server_default="0"),
        sa.Column("due_at", TIME),
        sa.Column("lease_token", sa.Uuid),
        sa.Column("last_status", sa.Integer),
        sa.Column("last_error", sa.Text),
        sa.Index("ix_deliveries_event_key", "event_key"),
        sa.Index("ix_deliveries_webhook_key_key", "webhook_key", "key"),
        sa.Index(
            "ix_deliveries_due",
            "webhook_key",
            "due_at",
            postgresql_where=pending,
            sqlite_where=pending,
        ),
    )
