"""The tables of boards, entries, claims, standings, racers and profiles."""

from uuid import uuid4

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    SmallInteger,
    String,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    false,
    text,
)

from camelcards.infra.database.columns import Key, UtcTime
from camelcards.infra.database.tables._jobs import jobs
from camelcards.infra.database.tables._schema import metadata, partial_index, project_key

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
    # Updated with the standings, so that reading a page never has to count them.
    Column("player_count", Integer, nullable=False),
    project_key(),
    Column("reset", String(16)),
    Column("time_zone", String(64)),
    Column("freezes_at", UtcTime),
    Column("joining", Boolean),
    Column("join_code", String(16), index=True, unique=True),
    # Incremented by every change to the board or its standings.
    Column("version", BigInteger, nullable=False, server_default="0"),
    # A deleted board is hidden at once. Its row, and so its slug, goes after its last entry.
    Column("deleted", Boolean, nullable=False, server_default=false()),
    # The latest period that is final, numbered as in `standings`, or -1 for none.
    Column("final_period", BigInteger, nullable=False, server_default="-1"),
    # When the sweeper next looks for a period to finalize or correct.
    Column("finalize_at", UtcTime),
    # A race's length before a button first moved its close, or null. With no close, it was 0.
    Column("planned_minutes", Integer),
    partial_index("ix_boards_deleted", "key", where=text("deleted")),
    Index(None, "finalize_at"),
)

# Player counts of boards that reset. `period` is the first local date, as the number YYYYMMDD.
periods = Table(
    "periods",
    metadata,
    Column("board_key", Key, ForeignKey(boards.c.key, ondelete="CASCADE"), primary_key=True),
    Column("period", BigInteger, primary_key=True),
    Column("player_count", Integer, nullable=False),
)

# What has been announced of each period that has had players. It cannot be derived again.
announcements = Table(
    "announcements",
    metadata,
    Column("board_key", Key, ForeignKey(boards.c.key, ondelete="CASCADE"), primary_key=True),
    Column("period", BigInteger, primary_key=True),
    # How often the standings have been written since they were last compared with `digest`.
    Column("changes", BigInteger, nullable=False),
    # Both are null until `standings.finalized`, which is revision 0. A hash keeps no name.
    Column("revision", Integer),
    Column("digest", String(64)),
)

# A job that a board refers to: a player's entry for winnings, or their input in a race.
entries = Table(
    "entries",
    metadata,
    Column("job_key", Key, ForeignKey(jobs.c.key, ondelete="CASCADE"), primary_key=True),
    Column("board_key", Key, ForeignKey(boards.c.key, ondelete="CASCADE"), nullable=False),
    Column("player", String(100), nullable=False),
    Index(None, "board_key", "player", "job_key"),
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
    Column("id", Uuid, nullable=False, default=uuid4, index=True, unique=True),
    # The ids of the mistakes that explain a wrong answer. Null until the hint is computed.
    Column("mistakes", JSON(none_as_null=True)),
    Column("pardoned", Boolean, nullable=False, server_default=false()),
    Column("explanations", JSON(none_as_null=True)),
    # Set if the wrong answer is right for the other part, or for another player's input.
    Column("mix_up", String(16)),
)

# This is always true, and keeps the order's index for the queries that repeat it. PostgreSQL takes
# a new period for empty, and would walk that index for one player: 1.6 ms against 0.02 with 9,000.
IN_RANK_ORDER = text("job_key > 0")

# Derived from entries and claims. A winnings board has a ranking for each period and part.
# A race uses part 0 for its live standings, and part -1 for its frozen ones.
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
    # The display name if there is one, or else `player`, normalized for searches.
    Column("search_name", Text, nullable=False),
    # As in `periods`, or 0 on a board that never resets.
    Column("period", BigInteger, nullable=False, server_default="0"),
    UniqueConstraint("board_key", "player", "period", "part"),
    partial_index(
        "ix_standings_order",
        *("board_key", "period", "part", "result", "reached_at_microseconds", "job_key"),
        where=IN_RANK_ORDER,
    ),
)

# How many rows of a winnings board's standings lie in each range of results. A range runs from
# its `first_result` to the next range's.
rank_buckets = Table(
    "rank_buckets",
    metadata,
    Column("board_key", Key, ForeignKey(boards.c.key, ondelete="CASCADE"), primary_key=True),
    Column("period", BigInteger, primary_key=True),
    Column("part", SmallInteger, primary_key=True),
    Column("first_result", BigInteger, primary_key=True),
    Column("row_count", Integer, nullable=False),
)

# What a project has said about one of its players. A player needs no row here.
profiles = Table(
    "profiles",
    metadata,
    Column("project_key", BigInteger, primary_key=True),
    Column("player", String(100), primary_key=True),
    Column("display_name", String(100)),
    Column("metadata", JSON, nullable=False),
    Column("banned", Boolean, nullable=False),
)

# A race's roster.
racers = Table(
    "racers",
    metadata,
    Column("job_key", Key, ForeignKey(entries.c.job_key, ondelete="CASCADE"), primary_key=True),
    # Not hashed, since the organiser must be able to print a lost link again. It protects only an
    # input and its answers, which are in the same database.
    Column("token", String(32), nullable=False, unique=True),
    Column("joined_by_code", Boolean, nullable=False),
    # When the player first fetched their input.
    Column("started_at", UtcTime),
)
