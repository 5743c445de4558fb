"""Record what has been announced of each period, so that later changes are sent as corrections."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from importlib.resources import files
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"

# This selects the players who are ranked 100 or better. Part -1 is frozen.
TOP = """
SELECT board_key, period, period <= announced_period AS is_announced, part, player, result, position
FROM (
    SELECT *, row_number() OVER (
        PARTITION BY board_key, period, part ORDER BY result, reached_at_microseconds, job_key
    ) AS position, rank() OVER (PARTITION BY board_key, period, part ORDER BY result) AS place
    FROM standings WHERE part >= 0
) AS ranked JOIN boards ON boards.key = board_key WHERE place <= 100 ORDER BY board_key, period
"""
EVENTS = """
SELECT key, project_key, created_at, data FROM events
WHERE type = 'standings.finalized' ORDER BY key
"""
BOARD = """
SELECT key, time_zone FROM boards
WHERE slug = :slug AND project_key = :project_key AND created_at <= :created_at
"""
PARTS = {"race": 0, "part1": 1, "part2": 2}


def upgrade() -> None:
    announcements = op.create_table(
        "announcements",
        sa.Column("board_key", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        sa.Column("period", sa.BigInteger),
        sa.Column("changes", sa.BigInteger, nullable=False),
        sa.Column("revision", sa.Integer),
        sa.Column("digest", sa.String(64)),
        sa.PrimaryKeyConstraint("board_key", "period", name="pk_announcements"),
        sa.ForeignKeyConstraint(
            ["board_key"], ["boards.key"], "fk_announcements_board_key", ondelete="CASCADE"
        ),
    )
    connection = op.get_bind()
    # Only the feed remembers a period that was announced and then reopened or emptied.
    states: dict[tuple[int, int], dict[str, Any]] = {
        key: {"changes": 1, "revision": 0, "digest": digest}
        for key, digest in _upgrade_events(connection)
    }
    for (board_key, period, is_announced), rows in groupby(
        connection.execute(sa.text(TOP)), lambda row: row[:3]
    ):
        if is_announced:
            digest = _digest((r.part, r.player, r.result, r.position <= 100) for r in rows)
            states[board_key, period] = {"changes": 0, "revision": 0, "digest": digest}
        states.setdefault((board_key, period), {"changes": 1, "revision": None, "digest": None})
    op.bulk_insert(
        announcements,
        [{"board_key": key, "period": period, **state} for (key, period), state in states.items()],
    )
    op.execute("ALTER TABLE boards DROP COLUMN announced_period")

    op.drop_index("ix_events_winners", "events")
    lists_winners = sa.text("type IN ('standings.finalized', 'standings.corrected')")
    op.create_index(
        "ix_events_winners",
        "events",
        ["project_key", "key"],
        postgresql_where=lists_winners,
        sqlite_where=lists_winners,
    )


def _upgrade_events(connection: sa.Connection) -> Iterator[tuple[tuple[int, int], str]]:
    """Add `kind` to the stored announcements. Yield each one's board and period, and its digest."""
    for event in connection.execute(sa.text(EVENTS)).all():
        data = json.loads(event.data)
        data["kind"] = "race" if "race" in data["top"] else "winnings"
        # Erasure searches this text for a name, which must therefore stay unescaped.
        text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
        change = sa.text("UPDATE events SET data = :data WHERE key = :key")
        connection.execute(change, {"key": event.key, "data": text})
        its_board = {"slug": data["board"], **event._asdict()}
        if board := connection.execute(sa.text(BOARD), its_board).first():
            digest = _digest(
                (PARTS[name], row["player"], _result(row), True)
                for name, rows in data["top"].items()
                for row in rows
            )
            yield (board.key, _period_key(data["period"], board.time_zone)), digest


def _digest(top: Iterable[tuple[int, str, int, bool]]) -> str:
    return hashlib.sha256(json.dumps(sorted(top)).encode()).hexdigest()


def _result(row: dict[str, Any]) -> int:
    """Return the number by which the table `standings` ranks this row of an event."""
    if "score" in row:
        return -int(row["score"])
    return int((2 - row["stars"]) * 10**15 + round((row["seconds"] or 0) * 1000))


def _period_key(period: dict[str, str] | None, time_zone: str) -> int:
    if period is None:
        return 0
    with files("tzdata.zoneinfo").joinpath(time_zone).open("rb") as rules:
        start = datetime.fromisoformat(period["starts_at"]).astimezone(ZoneInfo.from_file(rules))
    return int(f"{start:%Y%m%d}")
