"""Webhooks and their deliveries."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    String,
    Table,
    Text,
    Uuid,
    text,
)

from camelcards.storage.columns import Key, UtcTime
from camelcards.storage.tables._projects import events
from camelcards.storage.tables._schema import metadata, partial_index, project_key

webhooks = Table(
    "webhooks",
    metadata,
    Column("key", Key, primary_key=True),
    Column("id", Uuid, nullable=False, unique=True),
    project_key(),
    Column("url", Text, nullable=False),
    # Null means all.
    Column("types", JSON(none_as_null=True)),
    Column("enabled", Boolean, nullable=False),
    # Not a hash: signing needs the secret itself.
    Column("secret", String(64), nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Index(None, "project_key"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("key", Key, primary_key=True),
    Column("webhook_key", Key, ForeignKey(webhooks.c.key, ondelete="CASCADE"), nullable=False),
    Column("event_key", Key, ForeignKey(events.c.key, ondelete="CASCADE"), nullable=False),
    # Every project's events would pay for an index on their own ids.
    Column("event_id", Uuid, nullable=False, index=True),
    Column("status", String(16), nullable=False),
    Column("attempts", Integer, nullable=False, server_default="0"),
    # When it was planned or retried on request, and the attempts that have failed since.
    Column("queued_at", UtcTime, nullable=False),
    Column("failures", Integer, nullable=False, server_default="0"),
    # Null unless it is pending. During an attempt, this is when the lease ends.
    Column("due_at", UtcTime),
    Column("lease_token", Uuid),
    Column("last_status", Integer),
    Column("last_error", Text),
    Index(None, "event_key"),
    Index(None, "webhook_key", "key"),
    partial_index("ix_deliveries_due", "webhook_key", "due_at", where=text("due_at IS NOT NULL")),
)
