"""A player's place on a board. Both kinds reduce it to one integer, so one index sorts both."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, update

from camelcards.boards.search import searchable
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import boards, standings

RACE_PART = 0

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
    connection: Connection, locked_board: BoardRow, player: str, places: Sequence[Place]
) -> None:
    owner = {"board_key": locked_board.key, "player": player}
    was_listed = connection.execute(delete(standings).filter_by(**owner)).rowcount > 0
    if places:
        named = owner | {"search_name": searchable(player)}
        connection.execute(insert(standings), [place._asdict() | named for place in places])
    player_count = boards.c.player_count + (bool(places) - was_listed)
    board = update(boards).filter_by(key=locked_board.key)
    connection.execute(board.values(player_count=player_count, version=boards.c.version + 1))
