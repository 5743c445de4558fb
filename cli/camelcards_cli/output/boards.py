"""Print boards."""

from collections.abc import Iterable
from typing import Literal

from camelcards.client import Board
from camelcards_cli.output.terminal import counted, print_json, print_table

# What is lost with a board of each kind, and with one of its players.
_USUAL_LOSSES = {
    "board": "all the standings from {entries}",
    "player": "all the standings from their {entries}",
}
_LOSSES = {
    "race": {
        "board": "the stars, claims and links of {players}",
        "player": "their stars, claims and link",
    }
}


def what_is_lost(kind: str, deleted: Literal["board", "player"], entries: int) -> str:
    wording = _LOSSES.get(kind, _USUAL_LOSSES)[deleted]
    return wording.format(
        entries=counted(entries, "entry", "entries"), players=counted(entries, "player")
    )


def print_board(board: Board, as_json: bool) -> None:
    if as_json:
        print_json(board)
    else:
        print_boards([board])


def print_boards(boards: Iterable[Board]) -> None:
    headings = ("Slug", "Kind", "Players", "Access", "Opens", "Closes", "Rules", "Title")
    print_table(headings, map(_row, boards))


def _row(board: Board) -> tuple[object, ...]:
    window = (board.opens_at, board.closes_at)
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
