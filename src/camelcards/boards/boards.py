"""Create, find, change and delete boards."""

from collections.abc import Callable, Iterable
from datetime import datetime
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, delete, exists, insert, select, update

from camelcards.boards import freezing, races
from camelcards.boards.tokens import as_join_code, new_join_code
from camelcards.clock import now
from camelcards.errors import BadRequest, Conflict, NotFound
from camelcards.projects import Project
from camelcards.schemas.boards import Board, BoardChanges, Kind, NewBoard
from camelcards.schemas.paging import Page, next_cursor, read_cursor
from camelcards.storage.dialects import take_turn
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import boards

_BOARDS = select(*(boards.c[name] for name in BoardRow._fields))
_LOCKED = _BOARDS.with_for_update(key_share=True)
_TIMING = attrgetter("opens_at", "penalty_seconds", "freezes_at")
_DEFAULTS_OF_KIND: dict[str, dict[str, Any]] = {
    "winnings": {"keep": "best", "reset": None, "time_zone": "UTC"},
    "race": {
        "max_wrong": 10,
        "penalty_seconds": 60,
        "hints": False,
        "freezes_at": None,
        "joining": False,
    },
}


class NoSuchPlayer(NotFound):
    def __init__(self) -> None:
        super().__init__("There is no such player on this board.")


def find_board(connection: Connection, project: Project, slug: str) -> BoardRow:
    board = connection.execute(_BOARDS.where(project.owns(boards)).filter_by(slug=slug)).first()
    return _found(BoardRow._make(board) if board else None)


def lock_board(connection: Connection, project: Project, slug: str) -> BoardRow:
    """Take the sole right to change the board and its standings."""
    return lock_named_boards(connection, [slug])(project, slug)


def lock_boards(connection: Connection, keys: Iterable[int | None]) -> list[BoardRow]:
    """Those that have not been deleted meanwhile."""
    if not (wanted := set(filter(None, keys))):
        return []
    query = _LOCKED.where(boards.c.key.in_(wanted)).order_by(boards.c.key)
    return list(map(BoardRow._make, connection.execute(query)))


def lock_named_boards(
    connection: Connection, slugs: Iterable[str]
) -> Callable[[Project, str], BoardRow]:
    """Lock them all at once, and return the way to find one, which raises if it is not there."""
    query = _LOCKED.order_by(boards.c.key)
    wanted = set(slugs)
    rows = connection.execute(query.where(boards.c.slug.in_(wanted))).all() if wanted else []
    locked = {(row.project_key, row.slug): BoardRow._make(row) for row in rows}
    return lambda project, slug: _found(locked.get((project.key, slug)))


def _found(board: BoardRow | None) -> BoardRow:
    if board is None:
        raise NotFound("There is no such board.")
    return board


def get_board(connection: Connection, project: Project, slug: str) -> Board:
    return _document(connection, project, find_board(connection, project, slug))


def _document(connection: Connection, project: Project, board: BoardRow) -> Board:
    if not project.may_manage:
        board = board._replace(join_code=None)
    if freezing.is_frozen_for(project, board):
        board = board._replace(player_count=freezing.frozen_player_count(connection, board))
    return Board.model_validate(board, from_attributes=True)


def board_with_code(connection: Connection, typed: str) -> BoardRow | None:
    """The race, in any project, that this code lets players join."""
    board = connection.execute(_BOARDS.filter_by(join_code=as_join_code(typed))).first()
    return BoardRow._make(board) if board else None


def boards_by_slug(connection: Connection, slugs: Iterable[str]) -> dict[str, BoardRow]:
    """Of any project: for deciding who may see them, never for showing."""
    rows = connection.execute(_BOARDS.where(boards.c.slug.in_(set(slugs))))
    return {row.slug: BoardRow._make(row) for row in rows}


def list_boards(
    connection: Connection, project: Project, limit: int, cursor: str | None
) -> Page[Board]:
    query = _BOARDS.where(project.owns(boards)).order_by(boards.c.key.desc()).limit(limit + 1)
    if cursor:
        query = query.where(boards.c.key < read_cursor(cursor)[0])
    rows = list(map(BoardRow._make, connection.execute(query)))
    return Page[Board](
        items=[_document(connection, project, row) for row in rows[:limit]],
        next_cursor=next_cursor(rows, limit, lambda row: [row.key]),
    )


def previous_cursor(
    connection: Connection, project: Project, limit: int, cursor: str | None
) -> str | None:
    """Of the page of boards before this cursor's: empty for the first, or None."""
    if not cursor:
        return None
    newer = select(boards.c.key).where(project.owns(boards), boards.c.key >= read_cursor(cursor)[0])
    return str(connection.scalar(newer.order_by(boards.c.key).offset(limit).limit(1)) or "")


def require_kind(board: BoardRow, kind: Kind) -> None:
    if board.kind != kind:
        raise Conflict("wrong_board_kind", f"This is a {board.kind} board, not a {kind} board.")


def require_begun(board: BoardRow, received_at: datetime) -> None:
    if board.opens_at and received_at < board.opens_at:
        raise Conflict("board_not_open", f"The board opens at {board.opens_at:%F %T} UTC.")


def require_open(board: BoardRow, received_at: datetime) -> None:
    require_begun(board, received_at)
    if board.closes_at and received_at >= board.closes_at:
        raise Conflict("board_closed", f"The board closed at {board.closes_at:%F %T} UTC.")


def create_board(connection: Connection, project: Project, new: NewBoard) -> Board:
    values = _completed(new.model_dump(), None)
    take_turn(connection, f"board {new.slug}")
    if connection.scalar(select(exists().where(boards.c.slug == new.slug))):
        raise Conflict("slug_taken", f"There is already a board called {new.slug}.")
    connection.execute(
        insert(boards).values(**values, project_key=project.key, created_at=now(), player_count=0)
    )
    return get_board(connection, project, new.slug)


def change_board(
    connection: Connection, project: Project, slug: str, changes: BoardChanges
) -> Board:
    before = lock_board(connection, project, slug)
    settings = {name: getattr(before, name) for name in BoardChanges.model_fields}
    sent = changes.model_dump(exclude_unset=True)
    for name in ("slug", "kind", "keep", "reset", "time_zone"):
        if sent.get(name, settings[name]) != settings[name]:
            raise BadRequest(f"{name}: cannot be changed")
    values = _completed(settings | sent, before.join_code) | {"version": before.version + 1}
    connection.execute(update(boards).filter_by(key=before.key).values(values))
    after = find_board(connection, project, slug)
    if after.kind == "race" and _TIMING(after) != _TIMING(before):
        races.retime_all(connection, after)
        freezing.refreeze_all(connection, after)
    return _document(connection, project, after)


def delete_board(connection: Connection, project: Project, slug: str) -> None:
    """Its jobs stay, as ordinary ones."""
    connection.execute(delete(boards).filter_by(key=lock_board(connection, project, slug).key))


def _completed(settings: dict[str, Any], join_code: str | None) -> dict[str, Any]:
    """The settings with defaults in place of nulls. Raises if they do not go together."""
    for kind, defaults in _DEFAULTS_OF_KIND.items():
        for name in defaults:
            if kind != settings["kind"] and settings[name] is not None:
                raise BadRequest(f"{name}: is a setting of {kind} boards only")
    opens_at, closes_at = settings["opens_at"], settings["closes_at"]
    if opens_at and closes_at and closes_at <= opens_at:
        raise BadRequest("closes_at: should be later than opens_at")
    defaults = {"public": False, **_DEFAULTS_OF_KIND[settings["kind"]]}
    completed = {k: defaults.get(k) if value is None else value for k, value in settings.items()}
    return completed | {
        "title": (settings["title"] or "").strip() or settings["slug"],
        "join_code": (join_code or new_join_code()) if completed["joining"] else None,
    }
