"""The rule of a winnings board: players send inputs, and rank by one entry's total."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from camelcards.boards.boards import lock_boards
from camelcards.boards.places import Place, replace_places, to_microseconds
from camelcards.schemas.boards import Keep
from camelcards.storage.rows import BoardRow, JobRow
from camelcards.storage.tables import entries, jobs, standings

_SCORED = (
    select(entries.c.player, jobs.c.key, jobs.c.created_at, jobs.c.part1, jobs.c.part2)
    .join_from(entries, jobs)
    .where(jobs.c.part1.is_not(None))
)
_PLACES = select(*(standings.c[name] for name in Place._fields))


def kept(candidates: Sequence[Place], keep: Keep) -> list[Place]:
    """One player's place in each part. Of equal totals, the one received first counts."""
    oldest_first = sorted(candidates, key=lambda each: (each.reached_at_microseconds, each.job_key))
    parts = ([place for place in oldest_first if place.part == part] for part in (1, 2))
    return [
        places[-1] if keep == "latest" else min(places, key=lambda place: place.result)
        for places in parts
        if places
    ]


def count_entries(connection: Connection, finished: Sequence[JobRow]) -> None:
    """A new entry need only be weighed against the player's place, however many they have."""
    entered = {job.key: job.board_key for job in finished if job.board_kind == "winnings"}
    for board in lock_boards(connection, entered.values()):
        # Read under the lock, since a player may have been removed meanwhile.
        here = _SCORED.where(entries.c.job_key.in_(entered), entries.c.board_key == board.key)
        for player, *entry in connection.execute(here).all():
            theirs = _PLACES.filter_by(board_key=board.key, player=player)
            before = list(map(Place._make, connection.execute(theirs)))
            after = kept([*before, *_places(*entry)], board.keep)
            if set(after) != set(before):
                replace_places(connection, board, player, after)


def recount(connection: Connection, locked_board: BoardRow, player: str, without: int) -> None:
    theirs = _SCORED.where(
        entries.c.board_key == locked_board.key, entries.c.player == player, jobs.c.key != without
    )
    candidates = [place for _, *entry in connection.execute(theirs) for place in _places(*entry)]
    replace_places(connection, locked_board, player, kept(candidates, locked_board.keep))


def _places(job_key: int, received_at: datetime, *totals: int) -> list[Place]:
    reached_at = to_microseconds(received_at)
    return [Place(job_key, part, -total, reached_at) for part, total in enumerate(totals, 1)]
