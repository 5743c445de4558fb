"""A board's opening, close and freeze can be moved, but never across a stored entry or claim."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, select

from camelcards.boards.board_row import BoardRow
from camelcards.boards.kinds import kind_of
from camelcards.errors import Conflict
from camelcards.infra.clock import now
from camelcards.infra.database.tables import claims, entries, jobs

# A caller's "now" has passed by the time that the request has locked the board.
_MEANS_NOW = timedelta(minutes=1)
_LONG_AGO = datetime.fromtimestamp(0, UTC)


def checked_times(connection: Connection, before: BoardRow, after: BoardRow) -> dict[str, datetime]:
    """Raise if a time would cross a result. Return the changed times that are to be read as now."""
    moment, read_as_now = now(), {}
    opened_at = before.opens_at or _LONG_AGO
    if after.opens_at and after.opens_at > opened_at:
        _require_no_result(connection, before, "start", opened_at, after.opens_at)
    for name, noun in (("closes_at", "close"), ("freezes_at", "freeze")):
        old, new = getattr(before, name), getattr(after, name)
        # No end, or one that is still to come, reopens or thaws the board.
        if new is None or new == old or new > moment:
            continue
        if new >= moment - _MEANS_NOW:
            new = read_as_now[name] = moment
        _require_no_result(connection, before, noun, *sorted([old or moment, new]))
    return read_as_now


def _require_no_result(
    connection: Connection, board: BoardRow, noun: str, start: datetime, end: datetime
) -> None:
    # An input that a board issues is no result: a race with a roster can still be postponed.
    received_at = claims.c.received_at if kind_of(board).issues_inputs else jobs.c.created_at
    results = select(received_at).join(entries).where(entries.c.board_key == board.key)
    between = results.where(received_at >= start, received_at < end)
    if crossed := connection.scalar(between.limit(1)):
        raise Conflict(
            "time_crosses_results",
            f"The {noun} cannot be moved across a result, and one was received at"
            f" {crossed:%F %T} UTC.",
        )
