"""What a race knows of each player, beside their entry."""

from sqlalchemy import Boolean, Column, ForeignKey, String, Table

from camelcards.storage.columns import Key, UtcTime
from camelcards.storage.tables._boards import entries
from camelcards.storage.tables._schema import metadata

players = Table(
    "players",
    metadata,
    Column("job_key", Key, ForeignKey(entries.c.job_key, ondelete="CASCADE"), primary_key=True),
    # Not hashed, since the organiser must be able to print a lost link again. It guards only an
    # input and its answers, which lie in the same database.
    Column("token", String(32), nullable=False, unique=True),
    Column("joined_by_code", Boolean, nullable=False),
    # When they first had their input.
    Column("started_at", UtcTime),
)
