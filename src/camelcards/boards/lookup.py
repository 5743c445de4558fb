"""Find boards, and check what may be done on them."""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Select, and_, exists, select

from camelcards.errors import Conflict, NotFound
from camelcards.resources.boards import Board, Kind
from camelcards.resources.paging import Page, next_cursor, read_cursor
from camelcards.storage.columns import AnyRow
from camelcards.storage.tables import boards, entries


def board_from_row(row: AnyRow) -> Board:
    return Board.model_validate(row, from_attributes=True)


def find_board(connection: Connection, slug: str) -> AnyRow:
    return _found(connection, select(boards), slug)


def hold_board(connection: Connection, slug: str) -> AnyRow:
    """Keep the board from being deleted. Others may still change its standings."""
    return _found(connection, select(boards).with_for_update(read=True, key_share=True), slug)


def lock_board(connection: Connection, slug: str) -> AnyRow:
    """Take the sole right to change the board's standings."""
    return _found(connection, select(boards).with_for_update(key_share=True), slug)


def lock_board_of(connection: Connection, entry: AnyRow) -> AnyRow | None:
    """The same, for an entry's board, which may have been deleted meanwhile."""
    board = select(boards).where(boards.c.key == entry.board_key).with_for_update(key_share=True)
    return connection.execute(board).first()


def _found(connection: Connection, query: Select[*tuple[object, ...]], slug: str) -> AnyRow:
    board = connection.execute(query.where(boards.c.slug == slug)).first()
    if board is None:
        raise NotFound("There is no such board.")
    return board


def get_board(connection: Connection, slug: str) -> Board:
    return board_from_row(find_board(connection, slug))


def is_public(connection: Connection, slug: str) -> bool:
    return bool(connection.scalar(select(exists().where(boards.c.slug == slug, boards.c.public))))


def list_boards(connection: Connection, limit: int, cursor: str | None) -> Page[Board]:
    query = select(boards).order_by(boards.c.key.desc()).limit(limit + 1)
    if cursor:
        query = query.where(boards.c.key < read_cursor(cursor)[0])
    rows = connection.execute(query).all()
    return Page[Board](
        items=[board_from_row(row) for row in rows[:limit]],
        next_cursor=next_cursor(rows, limit, lambda row: [row.key]),
    )


def entries_of(board: AnyRow, player: str) -> ColumnElement[bool]:
    return and_(entries.c.board_key == board.key, entries.c.player == player)


def require_kind(board: AnyRow, kind: Kind) -> None:
    if board.kind != kind:
        raise Conflict("wrong_board_kind", f"This is a {board.kind} board, not a {kind} board.")


def require_open(board: AnyRow, received_at: datetime) -> None:
    if board.opens_at and received_at < board.opens_at:
        raise Conflict("board_not_open", f"The board opens at {board.opens_at:%F %T} UTC.")
    if board.closes_at and received_at >= board.closes_at:
        raise Conflict("board_closed", f"The board closed at {board.closes_at:%F %T} UTC.")
