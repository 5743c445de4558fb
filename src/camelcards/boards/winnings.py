"""The rules of a winnings board: players send inputs, and rank by one entry's total."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from camelcards.boards.periods import first_day, period_key
from camelcards.boards.standing_row import StandingRow
from camelcards.boards.standings_updates import (
    Replacement,
    apply_replacements,
    stored_rows,
)
from camelcards.infra.database.bulk import in_array
from camelcards.infra.database.columns import to_microseconds
from camelcards.infra.database.rows import BoardRow
from camelcards.infra.database.tables import entries, jobs
from camelcards.schemas.boards import Keep

_SCORED = (
    select(entries.c.player, jobs.c.key, jobs.c.created_at, jobs.c.part1, jobs.c.part2)
    .join_from(entries, jobs)
    .where(jobs.c.part1.is_not(None))
)
_SCORED_JOBS = _SCORED.add_columns(entries.c.board_key).where(
    in_array(entries.c.job_key, "job_keys")
)


def _rows_to_keep(candidates: Sequence[StandingRow], keep: Keep) -> list[StandingRow]:
    """Choose a player's row for each period and part. Of equal totals, the earliest wins."""
    kept: dict[tuple[int, int], StandingRow] = {}
    for row in sorted(candidates, key=lambda each: (each.reached_at_microseconds, each.job_key)):
        earlier = kept.get((row.period, row.part))
        if earlier is None or keep == "latest" or row.result < earlier.result:
            kept[row.period, row.part] = row
    return list(kept.values())


def add_to_standings(
    connection: Connection, locked_boards: Iterable[BoardRow], job_keys: Sequence[int]
) -> None:
    """Compares each new entry with the player's current rows only, not with all their entries."""
    # Read under the lock, since a player may have been removed meanwhile.
    scored = connection.execute(_SCORED_JOBS, {"job_keys": job_keys}).all()
    for board in locked_boards:
        new_rows: defaultdict[str, list[StandingRow]] = defaultdict(list)
        for player, *entry, board_key in scored:
            if board_key == board.key:
                new_rows[player] += _rows_of_entry(board, *entry)
        replacements = []
        for player, new in new_rows.items():
            periods = {row.period for row in new}
            before = [row for p in periods for row in stored_rows(connection, board, player, p)]
            after = _rows_to_keep([*before, *new], board.keep)
            if set(after) != set(before):
                replacements.append(Replacement(player, before, after))
        if replacements:
            apply_replacements(connection, board, replacements)


def recount(connection: Connection, locked_board: BoardRow, player: str, without: int = 0) -> None:
    """Derive a player's rows from their entries, all but the one whose job key is `without`."""
    of_player = _SCORED.where(
        entries.c.board_key == locked_board.key, entries.c.player == player, jobs.c.key != without
    )
    # A ranked entry keeps its period, even if the time zone's rules have changed since.
    before = stored_rows(connection, locked_board, player)
    periods = {row.job_key: row.period for row in before}
    candidates = [
        row._replace(period=periods.get(row.job_key, row.period))
        for _, *entry in connection.execute(of_player)
        for row in _rows_of_entry(locked_board, *entry)
    ]
    after = _rows_to_keep(candidates, locked_board.keep)
    apply_replacements(connection, locked_board, [Replacement(player, before, after)])


def _rows_of_entry(
    board: BoardRow, job_key: int, received_at: datetime, *totals: int
) -> list[StandingRow]:
    reached_at, period = to_microseconds(received_at), period_key(first_day(board, received_at))
    return [
        StandingRow(job_key, part, -total, reached_at, period=period)
        for part, total in enumerate(totals, 1)
    ]
