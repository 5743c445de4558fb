"""The results of jobs.

Neither table has a foreign key, which would slow every write, so deleting a job deletes its hands.
Neither has a unique key: the uncommitted rows of a frozen worker would block its successor's for as
long as it stayed frozen. The lease token is what keeps a job's hands from being written twice.
"""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Column,
    Index,
    Integer,
    SmallInteger,
    String,
    Table,
    Text,
)

from camelcards.infra.database.tables._schema import metadata

# A table on SQLite. On PostgreSQL it is a view of `hand_chunks`.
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

# PostgreSQL only. Up to 1,000 hands of one job, in the order of their lines.
hand_chunks = Table(
    "hand_chunks",
    metadata,
    Column("job_key", BigInteger, nullable=False),
    Column("first_line", Integer, nullable=False),
    Column("last_line", Integer, nullable=False),
    # Separated by spaces, which takes half the bytes of an array of text.
    Column("cards", Text, nullable=False),
    # Null if the lines are consecutive, as they nearly always are.
    Column("line", ARRAY(Integer)),
    Column("bid", ARRAY(BigInteger), nullable=False),
    Column("part1_type", ARRAY(SmallInteger), nullable=False),
    Column("part1_rank", ARRAY(Integer), nullable=False),
    Column("part2_type", ARRAY(SmallInteger), nullable=False),
    Column("part2_rank", ARRAY(Integer), nullable=False),
    Index(None, "job_key", "first_line"),
)
