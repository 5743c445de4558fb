"""Projects, their keys and their events."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    SmallInteger,
    String,
    Table,
    Text,
    Uuid,
    false,
    text,
)

from camelcards.infra.database.columns import Key, UtcTime
from camelcards.infra.database.tables._schema import metadata, partial_index, project_key

projects = Table(
    "projects",
    metadata,
    Column("key", Key, primary_key=True),
    Column("name", String(64), nullable=False, unique=True),
    # The feed's latest position, and the latest that retention has deleted: of any event, and of
    # those that non-managers could read.
    Column("events_numbered", BigInteger, nullable=False, server_default="0"),
    Column("events_dropped", BigInteger, nullable=False, server_default="0"),
    Column("open_events_dropped", BigInteger, nullable=False, server_default="0"),
    # Its limits. Null means the service's default.
    Column("max_backlog", BigInteger),
    Column("max_stored_bytes", BigInteger),
    Column("retention_days", Double),
    # A deleted project's key is never given out again: a late request may still carry it.
    sqlite_autoincrement=True,
)

# A project's jobs, counted by the transactions that change them. Sum over the shards to read it.
usage = Table(
    "usage",
    metadata,
    Column("project_key", BigInteger, primary_key=True),
    Column("shard", SmallInteger, primary_key=True),
    Column("unfinished", BigInteger, nullable=False),
    Column("succeeded", BigInteger, nullable=False),
    Column("failed", BigInteger, nullable=False),
    Column("hands", BigInteger, nullable=False),
    Column("stored_bytes", BigInteger, nullable=False),
)

# The worker time that each project has used, now and when its latest turn started.
project_clocks = Table(
    "project_clocks",
    metadata,
    Column("key", Key, ForeignKey(projects.c.key, ondelete="CASCADE"), primary_key=True),
    Column("seconds", Double, nullable=False, server_default="0"),
    Column("turn_started", Double, nullable=False, server_default="0", index=True),
    # Whether its batches go before its single jobs at its next turn.
    Column("batches_next", Boolean, nullable=False, server_default=false()),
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
    Column("expires_at", UtcTime),
)

# A browser that has signed in. Its key may be one from the settings, which has no row.
sessions = Table(
    "sessions",
    metadata,
    Column("token_hash", String(64), primary_key=True),
    Column("key_hash", String(64), nullable=False),
    Column("expires_at", UtcTime, nullable=False, index=True),
)

# Literal SQL, to match the partial index.
LISTS_WINNERS = text("type IN ('standings.finalized', 'standings.corrected')")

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
    # Its position in the project's feed, and in that of non-managers, where null means withheld.
    Column("position", BigInteger),
    Column("open_position", BigInteger),
    # The slug of the frozen race that withheld it.
    Column("race", String(64)),
    # The feed's latest position before this event. No cursor between the two was ever issued.
    Column("previous_position", BigInteger),
    Column("traceparent", String(55)),
    # The job or batch that it describes, and is deleted with. These are not foreign keys, because
    # those would be checked for every event while the project's feed is locked.
    Column("job_key", BigInteger),
    Column("batch_key", BigInteger),
    partial_index("ix_events_job_key", "job_key", where=text("job_key IS NOT NULL")),
    partial_index("ix_events_batch_key", "batch_key", where=text("batch_key IS NOT NULL")),
    Index(None, "project_key", "open_position"),
    Index(None, "project_key", "position", "key"),
    partial_index("ix_events_winners", "project_key", "key", where=LISTS_WINNERS),
    partial_index("ix_events_player", "project_key", "player", where=text("player IS NOT NULL")),
)
