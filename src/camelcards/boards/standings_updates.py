"""Write the standings, and keep a board's version, counts and frozen places in step."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from camelcards.boards.races.freezing import add_frozen_standings
from camelcards.boards.standing_row import FROZEN_PART, RACE_PART, StandingRow
from camelcards.schemas.names import searchable
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import boards, entries, periods, standings

_MOVING = ("result", "reached_at_microseconds", "wrong")
_MOVE = update(standings).filter_by(job_key=bindparam("racer"), part=RACE_PART)


def replace_standings(
    connection: Connection,
    locked_board: BoardRow,
    player: str,
    places: Sequence[StandingRow],
    period: int | None = None,
) -> None:
    """In one period, or in all. A racer's claims must be stored first."""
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
        add_frozen_standings(connection, locked_board, entries.c.job_key == places[0].job_key)
    counts = {"player_count": boards.c.player_count + change, "version": boards.c.version + 1}
    connection.execute(update(boards).filter_by(key=locked_board.key).values(counts))


def update_race_standings(
    connection: Connection, locked_board: BoardRow, places: Collection[StandingRow]
) -> None:
    """Any number of racers, in a few statements. Their claims must be stored first."""
    changes = [
        {"racer": place.job_key, **{name: getattr(place, name) for name in _MOVING}}
        for place in places
    ]
    connection.execute(_MOVE, changes)
    if locked_board.freezes_at:
        racers = [place.job_key for place in places]
        theirs = delete(standings).where(standings.c.job_key.in_(racers))
        connection.execute(theirs.filter_by(part=FROZEN_PART))
        add_frozen_standings(connection, locked_board, entries.c.job_key.in_(racers))
    moved = update(boards).filter_by(key=locked_board.key)
    connection.execute(moved.values(version=boards.c.version + 1))


def _count_in_period(
    connection: Connection, locked_board: BoardRow, period: int, change: int
) -> None:
    which = {"board_key": locked_board.key, "period": period}
    count = update(periods).filter_by(**which).values(player_count=periods.c.player_count + change)
    if not connection.execute(count).rowcount:
        connection.execute(insert(periods).values(**which, player_count=change))
