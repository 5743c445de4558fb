"""The rules of a winnings board: players send inputs, and rank by one entry's total."""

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
_STANDINGS = select(*(standings.c[name] for name in StandingRow._fields))


def _rows_to_keep(candidates: Sequence[StandingRow], keep: Keep) -> list[StandingRow]:
    """Choose a player's row for each period and part. Of equal totals, the earliest wins."""
    kept: dict[tuple[int, int], StandingRow] = {}
    for row in sorted(candidates, key=lambda each: (each.reached_at_microseconds, each.job_key)):
        earlier = kept.get((row.period, row.part))
        if earlier is None or keep == "latest" or row.result < earlier.result:
            kept[row.period, row.part] = row
    return list(kept.values())


def add_to_standings(connection: Connection, finished: Sequence[JobRow]) -> None:
    """Compares each new entry with the player's current rows only, not with all their entries."""
    entered = {job.key: job.board for job in finished if job.board and not job.restricted}
    for board in lock_boards(connection, entered.values()).values():
        # Read under the lock, since a player may have been removed meanwhile.
        on_board = _SCORED.where(entries.c.job_key.in_(entered), entries.c.board_key == board.key)
        for player, *entry in connection.execute(on_board).all():
            new = _rows_of_entry(board, *entry)
            of_player = _STANDINGS.filter_by(
                board_key=board.key, player=player, period=new[0].period
            )
            before = list(map(StandingRow._make, connection.execute(of_player)))
            after = _rows_to_keep([*before, *new], board.keep)
            if set(after) != set(before):
                replace_standings(connection, board, player, after, new[0].period)


def recount(connection: Connection, locked_board: BoardRow, player: str, without: int) -> None:
    of_player = _SCORED.where(
        entries.c.board_key == locked_board.key, entries.c.player == player, jobs.c.key != without
    )
    # A ranked entry keeps its period, even if the time zone's rules have changed since.
    ranked = select(standings.c.job_key, standings.c.period)
    ranked = ranked.filter_by(board_key=locked_board.key, player=player)
    periods: dict[int, int] = dict(connection.execute(ranked).all())
    candidates = [
        row._replace(period=periods.get(row.job_key, row.period))
        for _, *entry in connection.execute(of_player)
        for row in _rows_of_entry(locked_board, *entry)
    ]
    replace_standings(
        connection, locked_board, player, _rows_to_keep(candidates, locked_board.keep)
    )


def _rows_of_entry(
    board: BoardRow, job_key: int, received_at: datetime, *totals: int
) -> list[StandingRow]:
    reached_at, period = to_microseconds(received_at), period_key(first_day(board, received_at))
    return [
        StandingRow(job_key, part, -total, reached_at, period=period)
        for part, total in enumerate(totals, 1)
    ]
