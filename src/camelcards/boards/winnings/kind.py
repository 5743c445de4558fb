"""How a winnings board scores: a player's best or latest total counts, or their sum."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar

from sqlalchemy import ColumnElement, Connection, select

from camelcards.boards.board_row import BoardRow
from camelcards.boards.kind import BoardKind, EntryRefused
from camelcards.boards.periods import period_key_at
from camelcards.boards.standing_row import StandingRow
from camelcards.infra.database.columns import from_microseconds, to_microseconds
from camelcards.infra.database.tables import entries, jobs
from camelcards.schemas.boards import Keep
from camelcards.scoring.parsed_input import MAX_TOTAL

_SCORED = (
    select(entries.c.player, jobs.c.key, jobs.c.created_at, jobs.c.part1, jobs.c.part2)
    .join_from(entries, jobs)
    .where(jobs.c.part1.is_not(None))
)


def _latest(rows: Sequence[StandingRow]) -> StandingRow:
    return max(rows, key=attrgetter("reached_at_microseconds", "job_key"))


def _sum(rows: Sequence[StandingRow]) -> StandingRow:
    result = 0
    for row in rows:
        result += row.result
        if -result > MAX_TOTAL:
            message = "The sum of the player's entries would pass 2^53 - 1."
            raise EntryRefused("sum_too_large", message, row.job_key)
    return _latest(rows)._replace(result=result)


_KEEP: dict[Keep, Callable[[Sequence[StandingRow]], StandingRow]] = {
    "best": partial(min, key=attrgetter("result", "reached_at_microseconds", "job_key")),
    "latest": _latest,
    "sum": _sum,
}


class Winnings(BoardKind):
    """A row's `result` is the total negated, since a lower result is better."""

    defaults: ClassVar = {"keep": "best", "reset": None, "time_zone": "UTC"}
    rankings = ("part1", "part2")

    def rows_of_entries(
        self, connection: Connection, board: BoardRow, which: ColumnElement[bool]
    ) -> list[StandingRow]:
        rows = []
        for player, job_key, received_at, *totals in connection.execute(_SCORED.where(which)):
            reached_at, period = to_microseconds(received_at), period_key_at(board, received_at)
            for part, total in enumerate(totals, 1):
                rows.append(StandingRow(player, job_key, part, -total, reached_at, period=period))
        return rows

    def combine(self, board: BoardRow, rows: Sequence[StandingRow]) -> StandingRow:
        return _KEEP[board.keep](rows)

    def describe(self, row: StandingRow) -> dict[str, Any]:
        submitted_at = from_microseconds(row.reached_at_microseconds)
        return {"score": -row.result, "submitted_at": submitted_at}
