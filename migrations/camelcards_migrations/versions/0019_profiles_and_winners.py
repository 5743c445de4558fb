"""Players' profiles and bans, counts for finding ranks, and final standings."""

from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)
EVERY_PERIOD = 99999999

# A bucket ends with the result that brings it to 256 rows, so that a tie is never split.
FILL_BUCKETS = """
INSERT INTO rank_buckets (board_key, period, part, first_result, row_count)
SELECT board_key, period, part, min(first_result), sum(tied) FROM (
    SELECT board_key, period, part, count(*) AS tied,
        coalesce(lag(result) OVER in_order + 1, -4611686018427387904) AS first_result,
        CAST(sum(count(*)) OVER in_order - count(*) AS bigint) / 256 AS bucket
    FROM standings WHERE part > 0 GROUP BY board_key, period, part, result
    WINDOW in_order AS (PARTITION BY board_key, period, part ORDER BY result)
) AS results GROUP BY board_key, period, part, bucket
"""

boards = sa.table(
    "boards",
    *map(sa.column, ("key", "reset", "time_zone", "announced_period")),
    *(sa.column(name, TIME) for name in ("closes_at", "freezes_at", "finalize_at")),
)


def upgrade() -> None:
    op.create_table(
        "profiles",
        sa.Column("project_key", sa.BigInteger, primary_key=True),
        sa.Column("player", sa.String(100), primary_key=True),
        sa.Column("display_name", sa.String(100)),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("banned", sa.Boolean, nullable=False),
    )
    op.create_table(
        "rank_buckets",
        sa.Column(
            "board_key", KEY, sa.ForeignKey("boards.key", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("period", sa.BigInteger, primary_key=True),
        sa.Column("part", sa.SmallInteger, primary_key=True),
        sa.Column("first_result", sa.BigInteger, primary_key=True),
        sa.Column("row_count", sa.Integer, nullable=False),
    )
    op.execute(FILL_BUCKETS)
    op.drop_index("ix_standings_order", "standings")
    op.create_index(
        "ix_standings_order",
        "standings",
        ["board_key", "period", "part", "result", "reached_at_microseconds", "job_key"],
        postgresql_where=sa.text("job_key > 0"),
        sqlite_where=sa.text("job_key > 0"),
    )

    for name in ("final_period", "announced_period"):
        op.add_column("boards", sa.Column(name, sa.BigInteger, nullable=False, server_default="-1"))
    op.add_column("boards", sa.Column("finalize_at", TIME))
    op.create_index("ix_boards_finalize_at", "boards", ["finalize_at"])
    lists_winners = sa.text("type = 'standings.finalized'")
    op.create_index(
        "ix_events_winners",
        "events",
        ["project_key", "key"],
        postgresql_where=lists_winners,
        sqlite_where=lists_winners,
    )
    _skip_past_announcements(op.get_bind(), datetime.now(UTC))


def _skip_past_announcements(connection: sa.Connection, now: datetime) -> None:
    """What ended before the upgrade becomes final without an event, unless it is still frozen."""
    change = sa.update(boards)
    connection.execute(change.values(finalize_at=now))
    rules = sa.select(boards.c.reset, boards.c.time_zone).where(boards.c.reset.is_not(None))
    for rule in connection.execute(rules.distinct()).all():
        alike = change.filter_by(reset=rule.reset, time_zone=rule.time_zone)
        connection.execute(alike.values(announced_period=_current_period(rule, now) - 1))
    is_thawed = boards.c.freezes_at.is_(None) | (boards.c.freezes_at > now)
    closed = change.where(boards.c.closes_at <= now, is_thawed)
    connection.execute(closed.values(announced_period=EVERY_PERIOD))


def _current_period(rule: Any, now: datetime) -> int:
    with files("tzdata.zoneinfo").joinpath(rule.time_zone).open("rb") as rules:
        day = now.astimezone(ZoneInfo.from_file(rules)).date()
    day -= timedelta(days={"daily": 0, "weekly": day.weekday(), "monthly": day.day - 1}[rule.reset])
    return int(f"{day:%Y%m%d}")
