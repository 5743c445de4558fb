"""The organiser's buttons, as changes to a race's settings. A double click acts only once."""

from datetime import datetime, timedelta

from camelcards.boards.boards import change_board, lock_board, require_kind
from camelcards.boards.periods import phase_of
from camelcards.clock import now
from camelcards.errors import BadRequest
from camelcards.projects import Project
from camelcards.runtime import Transaction
from camelcards.schemas.boards import BoardChanges
from camelcards.storage.rows import BoardRow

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
    transaction: Transaction, project: Project, slug: str, action: str, shown_close: str
) -> None:
    """`shown_close` is the closing time on the page. If it is stale, "extend" was a repeat."""
    board = lock_board(transaction.connection, project, slug)
    require_kind(board, "race")
    changes = _SETTINGS_OF_ACTION.get(action) or _new_times(board, action, shown_close)
    change_board(transaction, project, slug, BoardChanges.model_validate(changes))


def _new_times(board: BoardRow, action: str, shown_close: str) -> dict[str, datetime]:
    moment = now()
    phase = phase_of(board, moment)
    match action:
        case "start" if phase.window == "waiting" and board.opens_at:
            times = {n: getattr(board, n) for n in ("opens_at", "closes_at", "freezes_at")}
            return {name: at - (board.opens_at - moment) for name, at in times.items() if at}
        case "extend" if board.closes_at and shown_close == board.closes_at.isoformat():
            return {"closes_at": max(board.closes_at, moment) + _EXTENSION}
        case "close" if phase.window == "open":
            return {"closes_at": moment}
        case "freeze" if not phase.is_frozen:
            return {"freezes_at": moment}
        case "start" | "extend" | "close" | "freeze":
            return {}
    raise BadRequest("The form has no such button.")
