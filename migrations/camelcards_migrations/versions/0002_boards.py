"""Leaderboards: boards, their entries and claims, and the standings."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)


def _part_of(parent: str) -> sa.ForeignKey:
    return sa.ForeignKey(parent, ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "boards",
        sa.Column("key", KEY, primary_key=True),
        sa.Column("slug", sa.String(64), nullable=False, unique=True),
        sa.Column("title", sa.String(255), nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("public", sa.Boolean, nullable=False),
        sa.Column("opens_at", TIME),
        sa.Column("closes_at", TIME),
        sa.Column("keep", sa.String(16)),
        sa.Column("max_wrong", sa.Integer),
        sa.Column("penalty_seconds", sa.Integer),
        sa.Column("hints", sa.Boolean),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("player_count", sa.Integer, nullable=False),
    )
    op.create_table(
        "entries",
        sa.Column("job_key", KEY, _part_of("jobs.key"), primary_key=True),
        sa.Column("board_key", KEY, _part_of("boards.key"), nullable=False),
        sa.Column("player", sa.String(100), nullable=False),
        sa.Index("ix_entries_board_key_player", "board_key", "player"),
    )
    op.create_table(
        "claims",
        sa.Column("key", KEY, primary_key=True),
        sa.Column("job_key", KEY, _part_of("entries.job_key"), nullable=False, index=True),
        sa.Column("part", sa.SmallInteger, nullable=False),
        sa.Column("answer", sa.BigInteger, nullable=False),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("correct", sa.Boolean),
        sa.Column("awaited_until", TIME),
    )
    op.create_table(
        "standings",
        sa.Column("job_key", KEY, _part_of("entries.job_key"), primary_key=True),
        sa.Column("part", sa.SmallInteger, primary_key=True),
        sa.Column("board_key", sa.BigInteger, nullable=False),
        sa.Column("player", sa.String(100), nullable=False),
        sa.Column("result", sa.BigInteger, nullable=False),
        sa.Column("reached_at_microseconds", sa.BigInteger, nullable=False),
        sa.Column("wrong", sa.Integer),
        sa.UniqueConstraint("board_key", "player", "part"),
        sa.Index(
            "ix_standings_order",
            *("board_key", "part", "result", "reached_at_microseconds", "job_key"),
        ),
    )
