"""Move racers in the standings after claims or a pardon: any number in a few statements."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, delete, update

from camelcards.boards.freezing import add_frozen_places
from camelcards.boards.places import FROZEN_PART, RACE_PART, Place
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import boards, entries, standings

_MOVING = ("result", "reached_at_microseconds", "wrong")
_MOVE = update(standings).filter_by(job_key=bindparam("racer"), part=RACE_PART)


def move_places(connection: Connection, locked_board: BoardRow, places: Collection[Place]) -> None:
    """Their claims must be stored first."""
    changes = [
        {"racer": place.job_key, **{name: getattr(place, name) for name in _MOVING}}
        for place in places
    ]
    connection.execute(_MOVE, changes)
    if locked_board.freezes_at:
        racers = [place.job_key for place in places]
        theirs = delete(standings).where(standings.c.job_key.in_(racers))
        connection.execute(theirs.filter_by(part=FROZEN_PART))
        add_frozen_places(connection, locked_board, entries.c.job_key.in_(racers))
    moved = update(boards).filter_by(key=locked_board.key)
    connection.execute(moved.values(version=boards.c.version + 1))
