"""Jobs and all that belongs to them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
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

batches = Table(
    "batches",
    metadata,
    Column("key", Key, primary_key=True),
    Column("id", Uuid, nullable=False, unique=True),
    Column("created_at", UtcTime, nullable=False),
    project_key(),
    Column("metadata", JSON(none_as_null=True)),
    Index(None, "project_key", "key"),
    Index(None, "project_key", "created_at"),
)

# Neither names `status`, whose index serves the filter. After a quiet time, the planner would take
# that index for the smallest, and then scan a whole backlog with it.
IS_QUEUED = text("finished_at IS NULL AND lease_token IS NULL")
IS_UNFINISHED = text("jobs.finished_at IS NULL")
# This is literal SQL, because a prepared plan would take a parameter for the commonest status.
IS_RUNNING = text("jobs.status = 'running'")

jobs = Table(
    "jobs",
    metadata,
    Column("key", Key, primary_key=True),
    Column("id", Uuid, nullable=False, unique=True),
    Column("batch_key", Key, ForeignKey(batches.c.key)),
    Column("name", String(255)),
    Column("input_size", Integer, nullable=False),
    Column("status", String(16), nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("attempts_left", Integer, nullable=False),
    # When it was accepted, or last queued again.
    Column("queued_at", UtcTime, nullable=False),
    # The worker that holds the job, and until when.
    Column("lease_token", Uuid),
    Column("lease_expires_at", UtcTime),
    Column("created_at", UtcTime, nullable=False),
    Column("started_at", UtcTime),
    Column("finished_at", UtcTime),
    Column("hand_count", Integer),
    Column("part1", BigInteger),
    Column("part2", BigInteger),
    Column("warnings", JSON(none_as_null=True)),
    Column("error", JSON(none_as_null=True)),
    Column("request_id", String(128)),
    project_key(),
    # It outlasts the job's entry, so that erasing the player still finds the job.
    Column("player", String(100)),
    Column("metadata", JSON(none_as_null=True)),
    Column("folded_name", Text),
    Column("input_sha256", String(64)),
    # The slug of the board that the job is an entry of. Retention keeps such jobs.
    Column("board", String(64)),
    # Only managers may read it: it is a player's input in a race.
    Column("restricted", Boolean, nullable=False, server_default=false()),
    # For the filter `search`, as `folded_name` is for `name`. `JobRow` derives both.
    Column("search_name", Text),
    # The W3C trace context of the request that sent it, if tracing is on.
    Column("traceparent", String(55)),
    partial_index("ix_jobs_board", "project_key", "board", "key", where=text("board IS NOT NULL")),
    partial_index(
        "ix_jobs_retention",
        "project_key",
        "finished_at",
        where=text("board IS NULL AND finished_at IS NOT NULL"),
    ),
    Index(None, "project_key", "created_at", "key"),
    Index(None, "project_key", "key"),
    partial_index(
        "ix_jobs_player", "project_key", "player", "key", where=text("player IS NOT NULL")
    ),
    Index(
        "ix_jobs_queued",
        *("project_key", "batch_key", "key"),
        postgresql_where=IS_QUEUED,
        sqlite_where=IS_QUEUED,
        postgresql_ops={"batch_key": "NULLS FIRST"},
    ),
    Index(None, "status", "project_key", "key"),
    Index(None, "batch_key", "key"),
    CheckConstraint("status IN ('queued', 'running', 'succeeded', 'failed')", "status"),
    CheckConstraint("(status = 'running') = (lease_token IS NOT NULL)", "lease"),
    CheckConstraint("(status IN ('succeeded', 'failed')) = (finished_at IS NOT NULL)", "finish"),
    CheckConstraint(
        "(status = 'succeeded') = (part1 IS NOT NULL AND part2 IS NOT NULL)", "answers"
    ),
    CheckConstraint("(status = 'failed') = (error IS NOT NULL)", "error"),
)

# `jobs.metadata` again, a row for each pair, as an index that works alike on both databases.
job_metadata = Table(
    "job_metadata",
    metadata,
    Column("job_key", Key, ForeignKey(jobs.c.key, ondelete="CASCADE"), primary_key=True),
    Column("name", String(64), primary_key=True),
    Column("value", String(512), nullable=False),
    project_key(),
    Index("ix_job_metadata_pair", "project_key", "name", "value", "job_key"),
)

inputs = Table(
    "inputs",
    metadata,
    Column("job_key", Key, ForeignKey(jobs.c.key, ondelete="CASCADE"), primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# Each row is deleted with the job, batch, webhook or board that its request was about.
idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("key_hash", String(64), primary_key=True),
    Column("request_hash", String(64), nullable=False),
    Column("job_key", Key, ForeignKey(jobs.c.key, ondelete="CASCADE"), index=True),
    Column("batch_key", Key, ForeignKey(batches.c.key, ondelete="CASCADE"), index=True),
    Column("webhook_key", Key, ForeignKey("webhooks.key", ondelete="CASCADE")),
    # With a foreign key, every submission would wait while the table `boards` is locked.
    Column("board_key", Key),
    # The first reply. It is null for a submission, whose repeat gets the job or batch as it is now.
    Column("reply", JSON(none_as_null=True)),
    partial_index(
        "ix_idempotency_keys_webhook_key", "webhook_key", where=text("webhook_key IS NOT NULL")
    ),
    partial_index(
        "ix_idempotency_keys_board_key", "board_key", where=text("board_key IS NOT NULL")
    ),
)

# Running totals for /metrics.
counters = Table(
    "counters",
    metadata,
    Column("name", String(128), primary_key=True),
    Column("shard", SmallInteger, primary_key=True),
    Column("value", Double, nullable=False),
)
