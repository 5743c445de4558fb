"""The schema as the code sees it. Migrations create it, and a test holds the two together.

A `key` is internal and joins tables. An `id` is public and cannot be guessed.
"""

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
    MetaData,
    SmallInteger,
    String,
    Table,
    TextClause,
    UniqueConstraint,
    Uuid,
    text,
)

from camelcards.storage.columns import Key, UtcTime

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)

batches = Table(
    "batches",
    metadata,
    Column("key", Key, primary_key=True),
    Column("id", Uuid, nullable=False, unique=True),
    Column("created_at", UtcTime, nullable=False),
)

# As text, because a partial index serves only a query that repeats its condition to the letter.
QUEUED_ALONE = text("status = 'queued' AND batch_key IS NULL")
QUEUED_IN_A_BATCH = text("status = 'queued' AND batch_key IS NOT NULL")


def _partial_index(name: str, column: str, where: TextClause) -> Index:
    return Index(name, column, postgresql_where=where, sqlite_where=where)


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
    # The latest message sent for the job.
    Column("message_id", Uuid, nullable=False),
    Column("published_at", UtcTime, nullable=False),
    # The worker that holds the job, and until when.
    Column("lease_token", Uuid),
    Column("lease_expires_at", UtcTime),
    Column("created_at", UtcTime, nullable=False),
    Column("started_at", UtcTime),
    Column("finished_at", UtcTime, index=True),
    Column("hand_count", Integer),
    Column("part1", BigInteger),
    Column("part2", BigInteger),
    Column("warnings", JSON(none_as_null=True)),
    Column("error", JSON(none_as_null=True)),
    Column("request_id", String(128)),
    _partial_index("ix_jobs_queued_alone", "published_at", QUEUED_ALONE),
    _partial_index("ix_jobs_queued_in_a_batch", "published_at", QUEUED_IN_A_BATCH),
    Index(None, "status", "key"),
    Index(None, "batch_key", "key"),
    CheckConstraint("status IN ('queued', 'running', 'succeeded', 'failed')", "status"),
    CheckConstraint("(status = 'running') = (lease_token IS NOT NULL)", "lease"),
    CheckConstraint("(status IN ('succeeded', 'failed')) = (finished_at IS NOT NULL)", "finish"),
    CheckConstraint(
        "(status = 'succeeded') = (part1 IS NOT NULL AND part2 IS NOT NULL)", "answers"
    ),
    CheckConstraint("(status = 'failed') = (error IS NOT NULL)", "error"),
)

inputs = Table(
    "inputs",
    metadata,
    Column("job_key", Key, ForeignKey(jobs.c.key, ondelete="CASCADE"), primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# No foreign key: checking one on every row halves the service's speed, so `jobs.deletion` does its
# work. No unique key: the uncommitted rows of a frozen worker would block its successor's for as
# long as it stayed frozen. The lease token is what keeps a job's rows from being written twice.
hands = Table(
    "hands",
    metadata,
    Column("job_key", BigInteger, nullable=False),
    Column("line", Integer, nullable=False),
    Column("cards", String(5), nullable=False),
    Column("bid", BigInteger, nullable=False),
    Column("part1_type", SmallInteger, nullable=False),
    Column("part1_rank", Integer, nullable=False),
    Column("part2_type", SmallInteger, nullable=False),
    Column("part2_rank", Integer, nullable=False),
    Index(None, "job_key", "line"),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("key_hash", String(64), primary_key=True),
    Column("request_hash", String(64), nullable=False),
    Column("job_key", Key, ForeignKey(jobs.c.key, ondelete="CASCADE"), index=True),
    Column("batch_key", Key, ForeignKey(batches.c.key, ondelete="CASCADE"), index=True),
    # For a claim, beside the job that is the player's input.
    Column("verdict", JSON(none_as_null=True)),
)

tallies = Table(
    "tallies",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("shard", SmallInteger, primary_key=True),
    Column("value", Double, nullable=False),
)

boards = Table(
    "boards",
    metadata,
    Column("key", Key, primary_key=True),
    Column("slug", String(64), nullable=False, unique=True),
    Column("title", String(255), nullable=False),
    Column("kind", String(16), nullable=False),
    Column("public", Boolean, nullable=False),
    Column("opens_at", UtcTime),
    Column("closes_at", UtcTime),
    Column("keep", String(16)),
    Column("max_wrong", Integer),
    Column("penalty_seconds", Integer),
    Column("hints", Boolean),
    Column("created_at", UtcTime, nullable=False),
    # Kept with the standings, so that their first page costs the same on a board of any size.
    Column("player_count", Integer, nullable=False),
)

# A job that a board refers to: a player's entry for winnings, or their input in a race.
entries = Table(
    "entries",
    metadata,
    Column("job_key", Key, ForeignKey(jobs.c.key, ondelete="CASCADE"), primary_key=True),
    Column("board_key", Key, ForeignKey(boards.c.key, ondelete="CASCADE"), nullable=False),
    Column("player", String(100), nullable=False),
    Index(None, "board_key", "player"),
)

claims = Table(
    "claims",
    metadata,
    Column("key", Key, primary_key=True),
    Column(
        "job_key",
        Key,
        ForeignKey(entries.c.job_key, ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    Column("part", SmallInteger, nullable=False),
    Column("answer", BigInteger, nullable=False),
    Column("received_at", UtcTime, nullable=False),
    Column("correct", Boolean, nullable=False),
)

# Worked out from entries and claims. A winnings board has a table for each part; a race has part 0.
standings = Table(
    "standings",
    metadata,
    Column("job_key", Key, ForeignKey(entries.c.job_key, ondelete="CASCADE"), primary_key=True),
    Column("part", SmallInteger, primary_key=True),
    Column("board_key", BigInteger, nullable=False),
    Column("player", String(100), nullable=False),
    # Lower is better, and equal results share a rank. They are listed by who got there first.
    Column("result", BigInteger, nullable=False),
    Column("reached_at_microseconds", BigInteger, nullable=False),
    Column("wrong", Integer),
    UniqueConstraint("board_key", "player", "part"),
    Index(
        "ix_standings_order", "board_key", "part", "result", "reached_at_microseconds", "job_key"
    ),
)
