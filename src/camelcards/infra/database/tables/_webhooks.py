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

from camelcards.infra.database.columns import Key, UtcTime
from camelcards.infra.database.tables._projects import events
from camelcards.infra.database.tables._schema import metadata, partial_index, project_key

_IS_PENDING = text("due_at IS NOT NULL")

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
    # Ids of API keys. Null for a caller with no key, or with one of CAMELCARDS_API_KEYS.
    Column("created_by", Uuid),
    Column("url_changed_by", Uuid),
    Column("disabled_reason", String(16)),
    # The first failed attempt since the last successful one.
    Column("failing_since", UtcTime),
    # From the receiver's Retry-After.
    Column("paused_until", UtcTime),
    # Secrets that a rotation replaced, each with the Unix time at which it stops signing.
    Column("previous_secrets", JSON(none_as_null=True)),
    Index(None, "project_key"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("key", Key, primary_key=True),
    Column("webhook_key", Key, ForeignKey(webhooks.c.key, ondelete="CASCADE"), nullable=False),
    Column("event_key", Key, ForeignKey(events.c.key, ondelete="CASCADE"), nullable=False),
    # Copied from the event, so that `events` needs no index on its ids.
    Column("event_id", Uuid, nullable=False, index=True),
    Column("status", String(16), nullable=False),
    Column("attempts", Integer, nullable=False, server_default="0"),
    # When it was created or retried on request, and the attempts that have failed since.
    Column("queued_at", UtcTime, nullable=False),
    Column("failures", Integer, nullable=False, server_default="0"),
    # Null unless it is pending. During an attempt, this is when the lease ends.
    Column("due_at", UtcTime),
    Column("lease_token", Uuid),
    Column("last_status", Integer),
    Column("last_error", Text),
    Index(None, "event_key"),
    Index(None, "webhook_key", "key"),
    partial_index("ix_deliveries_due", "webhook_key", "due_at", where=_IS_PENDING),
    partial_index("ix_deliveries_oldest", "webhook_key", "queued_at", where=_IS_PENDING),
)
