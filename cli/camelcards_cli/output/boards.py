"""Print boards."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from camelcards.client import Board
from camelcards_cli.output.terminal import counted, print_json, print_table


class Wording(NamedTuple):
    """Says what is lost with a board or with a player, given the number of their entries."""

    of_board: Callable[[int], str]
    of_player: Callable[[int], str]


_USUAL_WORDING = Wording(
    lambda n: f"all the standings from {counted(n, 'entry', 'entries')}",
    lambda n: f"all the standings from their {counted(n, 'entry', 'entries')}",
)
_WORDINGS = {
    "race": Wording(
        lambda n: f"the stars, claims and links of {counted(n, 'player')}",
        lambda _: "their stars, claims and link",
    )
}


def wording_of(kind: str) -> Wording:
    return _WORDINGS.get(kind, _USUAL_WORDING)


def print_board(board: Board, as_json: bool) -> None:
    if as_json:
        print_json(board.model_dump(mode="json"))
    else:
        print_boards([board])


def print_boards(boards: Iterable[Board]) -> None:
    headings = ("Slug", "Kind", "Players", "Access", "Opens", "Closes", "Rules", "Title")
    print_table(headings, map(_row, boards))


def _row(board: Board) -> tuple[object, ...]:
    window = (time and f"{time:%F %R} UTC" for time in (board.opens_at, board.closes_at))
    access = "public" if board.public else "private"
    return (board.slug, board.kind, board.player_count, access, *window, _rules(board), board.title)


def _rules(board: Board) -> str:
    rules = (
        board.keep and f"keep {board.keep}",
        f"{board.max_wrong} wrong at {board.penalty_seconds} s" if board.max_wrong else None,
        board.reset and f"{board.reset} in {board.time_zone}",
        "hints" if board.hints else None,
        f"frozen from {board.freezes_at:%F %R} UTC" if board.freezes_at else None,
        board.join_code and f"join with {board.join_code}",
    )
    return ", ".join(filter(None, rules))
