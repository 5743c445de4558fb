"""All that the passing of time changes about a board."""

from datetime import datetime
from typing import Literal, NamedTuple

from camelcards.boards.periods import clamp_to_window, period_at
from camelcards.schemas.boards import Board
from camelcards.storage.rows import BoardRow


class Phase(NamedTuple):
    window: Literal["waiting", "open", "closed"]
    is_frozen: bool
    # The end of the period that is shown by default.
    resets_at: datetime | None


def phase_of(board: BoardRow | Board, moment: datetime) -> Phase:
    is_waiting = board.opens_at is not None and moment < board.opens_at
    is_closed = board.closes_at is not None and board.closes_at <= moment
    period = period_at(board, clamp_to_window(board, moment))
    return Phase(
        window="waiting" if is_waiting else "closed" if is_closed else "open",
        is_frozen=board.freezes_at is not None and board.freezes_at <= moment,
        resets_at=period.ends_at if period else None,
    )
