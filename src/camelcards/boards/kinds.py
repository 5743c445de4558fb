"""The one place that goes from the name of a board's kind to its code."""

from camelcards.boards.board_row import BoardRow
from camelcards.boards.kind import BoardKind
from camelcards.boards.races.kind import Race
from camelcards.boards.winnings.kind import Winnings
from camelcards.errors import Conflict
from camelcards.schemas.boards import Kind

KINDS: dict[Kind, BoardKind] = {"winnings": Winnings(), "race": Race()}


def kind_of(board: BoardRow) -> BoardKind:
    return KINDS[board.kind]


def require_kind(board: BoardRow, kind: Kind) -> None:
    """Refuse a board unless it is of this kind, or of one that extends it."""
    if not isinstance(kind_of(board), type(KINDS[kind])):
        raise Conflict("wrong_board_kind", f"This is a {board.kind} board, not a {kind} board.")
