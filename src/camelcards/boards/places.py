"""A player's place on a board. Both kinds reduce it to one integer, so one index sorts both."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from camelcards.boards.search import searchable
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import boards, entries, periods, standings

RACE_PART = 0
FROZEN_PART = -1

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
# More milliseconds than any race can last, so that a star outweighs any time.
_MISSING_STAR = 10**15


class Place(NamedTuple):
    job_key: int
    part: int
    result: int
    reached_at_microseconds: int
    wrong: int | None = None
    period: int = 0


def to_microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_microseconds(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def race_result(stars: int, time: timedelta) -> int:
    return (2 - stars) * _MISSING_STAR + time // timedelta(milliseconds=1)


def stars_and_seconds(result: int) -> tuple[int, float | None]:
    missing, milliseconds = divmod(result, _MISSING_STAR)
    return 2 - missing, milliseconds / 1000 if missing < 2 else None


def replace_places(
    connection: Connection,
    locked_board: BoardRow,
    player: str,
    places: Sequence[Place],
    period: int | None = None,
) -> None:
    """In one period, or in all. A racer's claims must be stored first."""
    from camelcards.boards.freezing import add_frozen_places

    owner = {"board_key": locked_board.key, "player": player}
    theirs = delete(standings).filter_by(**owner).returning(standings.c.period)
    if period is not None:
        theirs = theirs.filter_by(period=period)
    before, after = set(connection.scalars(theirs)), {place.period for place in places}
    change = bool(after) - bool(before)
    if locked_board.reset:
        for each in before ^ after:
            _count_in_period(connection, locked_board, each, 1 if each in after else -1)
        if connection.scalar(select(select(standings).filter_by(**owner).exists())):
            change = 0
    if places:
        named = owner | {"search_name": searchable(player)}
        connection.execute(insert(standings), [place._asdict() | named for place in places])
        add_frozen_places(connection, locked_board, entries.c.job_key == places[0].job_key)
    counts = {"player_count": boards.c.player_count + change, "version": boards.c.version + 1}
    connection.execute(update(boards).filter_by(key=locked_board.key).values(counts))


def _count_in_period(
    connection: Connection, locked_board: BoardRow, period: int, change: int
) -> None:
    which = {"board_key": locked_board.key, "period": period}
    count = update(periods).filter_by(**which).values(player_count=periods.c.player_count + change)
    if not connection.execute(count).rowcount:
        connection.execute(insert(periods).values(**which, player_count=change))
