"""The rule of a winnings board: players send inputs, and rank by one entry's total."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from camelcards.boards.boards import lock_boards
from camelcards.boards.periods import first_day, period_key
from camelcards.boards.standing_row import StandingRow
from camelcards.boards.standings_updates import replace_standings
from camelcards.schemas.boards import Keep
from camelcards.storage.columns import to_microseconds
from camelcards.storage.rows import BoardRow, JobRow
from camelcards.storage.tables import entries, jobs, standings

_SCORED = (
    select(entries.c.player, jobs.c.key, jobs.c.created_at, jobs.c.part1, jobs.c.part2)
    .join_from(entries, jobs)
    .where(jobs.c.part1.is_not(None))
)
_PLACES = select(*(standings.c[name] for name in StandingRow._fields))


def kept(candidates: Sequence[StandingRow], keep: Keep) -> list[StandingRow]:
    """One player's place in each period and part. Of equal totals, the first received counts."""
    places: dict[tuple[int, int], StandingRow] = {}
    for place in sorted(candidates, key=lambda each: (each.reached_at_microseconds, each.job_key)):
        earlier = places.get((place.period, place.part))
        if earlier is None or keep == "latest" or place.result < earlier.result:
            places[place.period, place.part] = place
    return list(places.values())


def add_to_standings(connection: Connection, finished: Sequence[JobRow]) -> None:
    """A new entry need only be weighed against the player's place, however many they have."""
    entered = {job.key: job.board for job in finished if job.board and not job.restricted}
    for board in lock_boards(connection, entered.values()).values():
        # Read under the lock, since a player may have been removed meanwhile.
        here = _SCORED.where(entries.c.job_key.in_(entered), entries.c.board_key == board.key)
        for player, *entry in connection.execute(here).all():
            new = _places(board, *entry)
            theirs = _PLACES.filter_by(board_key=board.key, player=player, period=new[0].period)
            before = list(map(StandingRow._make, connection.execute(theirs)))
            after = kept([*before, *new], board.keep)
            if set(after) != set(before):
                replace_standings(connection, board, player, after, new[0].period)


def recount(connection: Connection, locked_board: BoardRow, player: str, without: int) -> None:
    theirs = _SCORED.where(
        entries.c.board_key == locked_board.key, entries.c.player == player, jobs.c.key != without
    )
    # An entry that holds a place stays in its period, even if the zone's rules have changed since.
    placed = select(standings.c.job_key, standings.c.period)
    placed = placed.filter_by(board_key=locked_board.key, player=player)
    periods: dict[int, int] = dict(connection.execute(placed).all())
    candidates = [
        place._replace(period=periods.get(place.job_key, place.period))
        for _, *entry in connection.execute(theirs)
        for place in _places(locked_board, *entry)
    ]
    replace_standings(connection, locked_board, player, kept(candidates, locked_board.keep))


def _places(
    board: BoardRow, job_key: int, received_at: datetime, *totals: int
) -> list[StandingRow]:
    reached_at, period = to_microseconds(received_at), period_key(first_day(board, received_at))
    return [
        StandingRow(job_key, part, -total, reached_at, period=period)
        for part, total in enumerate(totals, 1)
    ]
