"""Identify periods by their first local date, and refresh the folded names of renamed jobs."""

import unicodedata
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def _table(name: str, numbers: str, texts: str = "") -> sa.TableClause:
    return sa.table(
        name,
        *(sa.column(column, sa.BigInteger) for column in numbers.split()),
        *(sa.column(column, sa.Text) for column in texts.split()),
    )


boards = _table("boards", "key version", "keep reset time_zone")
periods = _table("periods", "board_key period player_count")
standings = _table(
    "standings", "job_key part board_key period result reached_at_microseconds", "player"
)
jobs = _table("jobs", "key", "name folded_name player")


def upgrade() -> None:
    connection = op.get_bind()
    for board in connection.execute(sa.select(boards).where(boards.c.reset.is_not(None))).all():
        _rekey_periods(connection, board)
    _refold_names(connection)


def _rekey_periods(connection: sa.Connection, board: Any) -> None:
    with files("tzdata.zoneinfo").joinpath(board.time_zone).open("rb") as rules:
        zone = ZoneInfo.from_file(rules)
    on_board = standings.c.board_key == board.key
    instants_of = defaultdict(list)
    for instant in connection.scalars(sa.select(standings.c.period).where(on_board).distinct()):
        instants_of[_nearest_first_day(instant, board.reset, zone)].append(instant)
    for day, instants in instants_of.items():
        in_period = on_board & standings.c.period.in_(instants)
        if len(instants) > 1:
            _keep_one_place_each(connection, in_period, board.keep)
        connection.execute(sa.update(standings).where(in_period).values(period=day))

    connection.execute(sa.delete(periods).where(periods.c.board_key == board.key))
    which = (standings.c.board_key, standings.c.period)
    counts = sa.select(*which, sa.func.count(standings.c.player.distinct())).where(on_board)
    connection.execute(sa.insert(periods).from_select(list(periods.c), counts.group_by(*which)))
    changed = sa.update(boards).where(boards.c.key == board.key)
    connection.execute(changed.values(version=boards.c.version + 1))


def _nearest_first_day(microseconds: int, reset: str, zone: ZoneInfo) -> int:
    """As YYYYMMDD. The instant was a midnight under other zone rules, so it may be hours off."""
    start = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds)
    half_a_period = timedelta(days={"daily": 0.5, "weekly": 3.5, "monthly": 14}[reset])
    day = (start + half_a_period).astimezone(zone).date()
    day -= timedelta(days={"daily": 0, "weekly": day.weekday(), "monthly": day.day - 1}[reset])
    return int(f"{day:%Y%m%d}")


def _keep_one_place_each(
    connection: sa.Connection, in_period: sa.ColumnElement[bool], keep: str
) -> None:
    """Where one period was stored under several instants, a player may have a place in each."""
    received = (standings.c.reached_at_microseconds, standings.c.job_key)
    order = (standings.c.result, *received) if keep == "best" else [c.desc() for c in received]
    whose = (standings.c.player, standings.c.part)
    rank = sa.func.row_number().over(partition_by=whose, order_by=order).label("rank")
    ranked = sa.select(standings.c.job_key, standings.c.part, rank).where(in_period).subquery()
    beaten = sa.select(ranked.c.job_key, ranked.c.part).where(ranked.c.rank > 1)
    place = sa.tuple_(standings.c.job_key, standings.c.part)
    connection.execute(sa.delete(standings).where(place.in_(beaten)))


def _refold_names(connection: sa.Connection) -> None:
    """Renaming a racer changed their job's name, and left the old one in `folded_name`."""
    candidates = sa.select(jobs.c.key, jobs.c.name, jobs.c.folded_name).where(
        jobs.c.player.is_not(None), jobs.c.name != jobs.c.folded_name
    )
    changes = [
        {"job": key, "folded_name": folded}
        for key, name, stored in connection.execute(candidates)
        if (folded := unicodedata.normalize("NFC", name.casefold())) != stored
    ]
    if changes:
        connection.execute(sa.update(jobs).where(jobs.c.key == sa.bindparam("job")), changes)
