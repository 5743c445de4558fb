"""The organiser's buttons and forms, as changes to a race. A double click acts only once."""

from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import update

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import change_board
from camelcards.boards.periods import phase_of
from camelcards.boards.races.roster import lock_race
from camelcards.errors import BadRequest
from camelcards.infra.clock import now
from camelcards.infra.database.tables import boards
from camelcards.infra.runtime import Transaction
from camelcards.projects import Project
from camelcards.schemas.boards import BoardChanges

_EXTENSION = timedelta(minutes=5)
_SETTINGS_OF_ACTION = {
    "thaw": {"freezes_at": None},
    "open-joining": {"joining": True},
    "close-joining": {"joining": False},
    "give-hints": {"hints": True},
    "stop-hints": {"hints": False},
    "make-public": {"public": True},
    "make-private": {"public": False},
}


def apply_action(
    transaction: Transaction,
    project: Project,
    slug: str,
    action: str,
    shown_close: str,
    reopen_for: timedelta | None,
) -> None:
    """Act on a button. If `shown_close`, the close on the page, is stale, "extend" is a repeat."""
    board = lock_race(transaction.connection, project, slug)
    changes = _SETTINGS_OF_ACTION.get(action) or _new_times(board, action, shown_close, reopen_for)
    change_board(transaction, project, slug, BoardChanges.model_validate(changes))
    if action in ("extend", "close", "reopen"):
        _store_plan(transaction, board, planned_minutes(board))


def edit_race(
    transaction: Transaction,
    project: Project,
    slug: str,
    settings: BoardChanges,
    start: datetime | None,
    length: timedelta | Literal["keep"] | None,
) -> None:
    """Save the form. With no `start` the old one stays, and with no `length` there is no close."""
    board = lock_race(transaction.connection, project, slug)
    times = _starting_at(board, start) if start else {}
    if length != "keep":
        times["closes_at"] = (start or _start_of(board)) + length if length else None
        _store_plan(transaction, board, None)
    close, moment = times.get("closes_at"), now()
    if close and close <= moment and phase_of(board, moment).window != "closed":
        minutes = (moment - (start or _start_of(board))) // timedelta(minutes=1)
        raise BadRequest(
            f"That length would close the race now, in minute {minutes + 1:,}."
            " Give a longer one, or close the race from its page."
        )
    change_board(transaction, project, slug, settings.model_copy(update=times))


def length_in_minutes(board: BoardRow) -> int:
    """Return the race's rounded length, or 0 if it runs until it is closed."""
    if board.closes_at is None:
        return 0
    return max(round((board.closes_at - _start_of(board)) / timedelta(minutes=1)), 1)


def planned_minutes(board: BoardRow) -> int:
    """Return the length as it was before the race was extended, closed or reopened."""
    return length_in_minutes(board) if board.planned_minutes is None else board.planned_minutes


def _store_plan(transaction: Transaction, board: BoardRow, minutes: int | None) -> None:
    race = update(boards).filter_by(key=board.key)
    transaction.connection.execute(race.values(planned_minutes=minutes))


def _start_of(board: BoardRow) -> datetime:
    return board.opens_at or board.created_at


def _starting_at(board: BoardRow, start: datetime) -> dict[str, datetime | None]:
    """Return the times for a new start. The close moves with it, as does a freeze yet to come."""
    shift, is_frozen = start - _start_of(board), phase_of(board, now()).is_frozen
    later = {"closes_at": board.closes_at, "freezes_at": None if is_frozen else board.freezes_at}
    return {"opens_at": start, **{name: at + shift for name, at in later.items() if at}}


def _new_times(
    board: BoardRow, action: str, shown_close: str, reopen_for: timedelta | None
) -> dict[str, datetime | None]:
    moment = now()
    phase = phase_of(board, moment)
    match action:
        case "start" if phase.window == "waiting":
            return _starting_at(board, moment)
        case "extend" if board.closes_at and shown_close == board.closes_at.isoformat():
            return {"closes_at": max(board.closes_at, moment) + _EXTENSION}
        case "reopen" if phase.window == "closed":
            return {"closes_at": moment + reopen_for if reopen_for else None}
        case "close" if phase.window == "open":
            return {"closes_at": moment}
        case "freeze" if not phase.is_frozen:
            return {"freezes_at": moment}
        case "start" | "extend" | "reopen" | "close" | "freeze":
            return {}
    raise BadRequest("The form has no such button.")
