"""Put a player in the standings or take them out, and keep the counts of players in step."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select, update

from camelcards.boards.freezing import add_frozen_places
from camelcards.boards.places import Place
from camelcards.boards.search import searchable
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import boards, entries, periods, standings


def replace_places(
    connection: Connection,
    locked_board: BoardRow,
    player: str,
    places: Sequence[Place],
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
