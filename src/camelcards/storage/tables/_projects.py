"""Projects, their keys and their events."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ForeignKey,
    Index,
    String,
    Table,
    Text,
    Uuid,
    text,
)

from camelcards.storage.columns import Key, UtcTime
from camelcards.storage.tables._schema import metadata, partial_index, project_key

projects = Table(
    "projects",
    metadata,
    Column("key", Key, primary_key=True),
    Column("name", String(64), nullable=False, unique=True),
    # The latest position that was given to an event, and the latest that is no longer kept.
    Column("events_numbered", BigInteger, nullable=False, server_default="0"),
    Column("events_dropped", BigInteger, nullable=False, server_default="0"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Uuid, primary_key=True),
    Column("key_hash", String(64), nullable=False, unique=True),
    Column("project_key", Key, ForeignKey(projects.c.key), nullable=False),
    Column("name", String(255)),
    Column("scopes", JSON, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("last_used_at", UtcTime),
    Column("revoked_at", UtcTime),
)

# A browser that has signed in. Its key may be one from the settings, which has no row.
sessions = Table(
    "sessions",
    metadata,
    Column("token_hash", String(64), primary_key=True),
    Column("key_hash", String(64), nullable=False),
    Column("expires_at", UtcTime, nullable=False, index=True),
)

events = Table(
    "events",
    metadata,
    Column("key", Key, primary_key=True),
    Column("id", Uuid, nullable=False),
    project_key(),
    Column("type", String(32), nullable=False),
    Column("created_at", UtcTime, nullable=False, index=True),
    # JSON, as it is sent.
    Column("data", Text, nullable=False),
    Column("player", String(100)),
    # Its place in the project's feed, given once it has been committed.
    Column("position", BigInteger),
    Column("open_position", BigInteger),
    # The slug of a claim's race, which may be frozen.
    Column("race", String(64)),
    partial_index(
        "ix_events_open", "project_key", "open_position", where=text("position IS NOT NULL")
    ),
    Index(None, "project_key", "position", "key"),
    partial_index("ix_events_player", "project_key", "player", where=text("player IS NOT NULL")),
)
