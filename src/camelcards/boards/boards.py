"""Create, find, change and delete boards."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, insert, select, update

from camelcards.boards import freezing
from camelcards.boards.board_row import BoardRow
from camelcards.boards.kinds import KINDS, kind_of
from camelcards.boards.periods import next_end, period_key_at, phase_of
from camelcards.boards.races.tokens import as_join_code, new_join_code
from camelcards.boards.standings_updates import recount_board
from camelcards.boards.times import checked_times
from camelcards.errors import BadRequest, Conflict, NotFound
from camelcards.events.record import release_events
from camelcards.infra.clock import now
from camelcards.infra.database.dialects import advisory_lock, lock_timeout
from camelcards.infra.database.pagination import Paginator
from camelcards.infra.database.tables import boards, entries
from camelcards.infra.runtime import Transaction
from camelcards.projects import Project, require_project
from camelcards.projects.idempotency import IdempotencyKey, RepeatableRequest
from camelcards.schemas.boards import Board, BoardChanges, NewBoard
from camelcards.schemas.paging import Page

# Workers and the sweeper wait this long for a board, which is far longer than it is usually held.
LOCK_WAIT_MILLISECONDS = 250

_BOARDS = select(*(boards.c[name] for name in BoardRow._fields)).where(~boards.c.deleted)
_LOCKED = _BOARDS.with_for_update(key_share=True)
_ENDING = attrgetter("opens_at", "closes_at", "freezes_at")


class NoSuchPlayer(NotFound):
    def __init__(self) -> None:
        super().__init__("There is no such player on this board.")


def find_board(connection: Connection, project: Project, slug: str) -> BoardRow:
    return owned_board(boards_by_slug(connection, [slug]), project, slug)


def lock_board(connection: Connection, project: Project, slug: str) -> BoardRow:
    """Lock a board, as every change to it or to its standings must."""
    return owned_board(lock_boards(connection, [slug]), project, slug)


def lock_boards(connection: Connection, slugs: Iterable[str | None]) -> dict[str, BoardRow]:
    """Lock those of the boards that exist, in any project. Returns them by slug."""
    if not (wanted := set(filter(None, slugs))):
        return {}
    rows = connection.execute(_LOCKED.where(boards.c.slug.in_(wanted)).order_by(boards.c.key))
    return {row.slug: BoardRow._make(row) for row in rows}


def lock_board_to_finalize(connection: Connection, due_by: datetime) -> BoardRow | None:
    """Lock a board that is due, a free one if possible. Raise `LockTimeout` if none comes free."""
    due = _BOARDS.where(boards.c.finalize_at <= due_by).order_by(boards.c.finalize_at).limit(1)
    board = connection.execute(due.with_for_update(key_share=True, skip_locked=True)).first()
    if board is None and connection.execute(due).first():
        # A busy board is locked nearly all the time, so it must be waited for.
        with lock_timeout(connection, LOCK_WAIT_MILLISECONDS):
            board = connection.execute(due.with_for_update(key_share=True)).first()
    return BoardRow._make(board) if board else None


def owned_board(by_slug: Mapping[str, BoardRow], project: Project, slug: str) -> BoardRow:
    board = by_slug.get(slug)
    if board is None or board.project_key != project.key:
        raise NotFound("There is no such board.")
    return board


def get_board(connection: Connection, project: Project, slug: str) -> Board:
    return _as_schema(connection, project, find_board(connection, project, slug))


def _as_schema(connection: Connection, project: Project, board: BoardRow) -> Board:
    if not project.may_manage:
        board = board._replace(join_code=None)
    if freezing.is_frozen_for(project, board):
        board = board._replace(player_count=freezing.frozen_player_count(connection, board))
    return Board.model_validate(board, from_attributes=True)


def board_with_code(connection: Connection, typed: str) -> BoardRow | None:
    """Return the race, in any project, that this code lets players join."""
    board = connection.execute(_BOARDS.filter_by(join_code=as_join_code(typed))).first()
    return BoardRow._make(board) if board else None


def boards_by_slug(connection: Connection, slugs: Iterable[str]) -> dict[str, BoardRow]:
    """Find boards in any project. The caller must check access before it shows one."""
    rows = connection.execute(_BOARDS.where(boards.c.slug.in_(set(slugs))))
    return {row.slug: BoardRow._make(row) for row in rows}


def boards_entered(connection: Connection, project: Project, player: str) -> dict[str, BoardRow]:
    """Return the boards on which a player has an entry, by slug and newest first."""
    has_entered = exists().where(entries.c.board_key == boards.c.key, entries.c.player == player)
    query = _BOARDS.where(project.owns(boards), has_entered).order_by(boards.c.key.desc())
    return {row.slug: BoardRow._make(row) for row in connection.execute(query)}


def list_boards(
    connection: Connection, project: Project, limit: int, cursor: str | None
) -> Page[Board]:
    return _paginator(project).page(
        connection, limit, cursor, lambda row: _as_schema(connection, project, BoardRow._make(row))
    )


def previous_cursor(
    connection: Connection, project: Project, limit: int, cursor: str | None
) -> str | None:
    return _paginator(project).previous_cursor(connection, limit, cursor)


def _paginator(project: Project) -> Paginator:
    return Paginator(_BOARDS.where(project.owns(boards)), [boards.c.key], descending=True)


def require_started(board: BoardRow, received_at: datetime) -> None:
    if board.opens_at and received_at < board.opens_at:
        raise Conflict("board_not_open", f"The board opens at {board.opens_at:%F %T} UTC.")


def require_open(board: BoardRow, received_at: datetime) -> None:
    require_started(board, received_at)
    if board.closes_at and received_at >= board.closes_at:
        raise Conflict("board_closed", f"The board closed at {board.closes_at:%F %T} UTC.")


def require_joinable(board: BoardRow | None, received_at: datetime) -> BoardRow:
    """Refuse a closed join code as if it were wrong, so that it does not reveal the race."""
    if not (board and board.joining) or (board.closes_at and received_at >= board.closes_at):
        raise NotFound("No race takes players with that code. Check it, or ask the organiser.")
    return board


def create_board(
    transaction: Transaction,
    project: Project,
    new: NewBoard,
    idempotency_key: IdempotencyKey | None = None,
) -> Board:
    if new.slug == "new":
        raise BadRequest("slug: cannot be “new”, since /boards/new is the form for a new race")
    connection = transaction.connection
    values = _with_defaults(new.model_dump(), None)
    advisory_lock(connection, f"board {new.slug}")
    require_project(connection, project)
    request = RepeatableRequest(connection, idempotency_key, "board", new.model_dump_json())
    if request.first_reply:
        return Board.model_validate(request.first_reply)
    same_slug = select(boards.c.deleted, boards.c.project_key).filter_by(slug=new.slug)
    if taken := connection.execute(same_slug).first():
        advice = ""
        if taken.deleted:
            advice = " It is being deleted: try again shortly."
        elif taken.project_key != project.key:
            advice = " It is another project's, and all projects share slugs. Choose another."
        raise Conflict("slug_taken", f"There is already a board called {new.slug}.{advice}")
    connection.execute(
        insert(boards).values(**values, project_key=project.key, created_at=now(), player_count=0)
    )
    board = find_board(connection, project, new.slug)
    first_end = next_end(board, board.created_at) or board.closes_at
    connection.execute(update(boards).filter_by(key=board.key).values(finalize_at=first_end))
    created = _as_schema(connection, project, board)
    request.save(created, board_key=board.key)
    return created


def change_board(
    transaction: Transaction, project: Project, slug: str, changes: BoardChanges
) -> Board:
    connection = transaction.connection
    before = lock_board(connection, project, slug)
    settings = {name: getattr(before, name) for name in BoardChanges.model_fields}
    sent = changes.model_dump(exclude_unset=True)
    for name in ("slug", "kind", "keep", "reset", "time_zone"):
        if sent.get(name, settings[name]) != settings[name]:
            raise BadRequest(f"{name}: cannot be changed")
    sent |= checked_times(connection, before, before._replace(**sent))
    values = _with_defaults(settings | sent, before.join_code)
    values["version"] = before.version + 1
    after = before._replace(**values)
    if _ENDING(after) != _ENDING(before):
        values["finalize_at"] = now()
        if phase_of(after, now()).window != "closed":
            # A board that is reopened is no longer final in the period under way.
            values["final_period"] = min(after.final_period, period_key_at(after, now()) - 1)
    connection.execute(update(boards).filter_by(key=before.key).values(values))
    after = find_board(connection, project, slug)
    if any(getattr(after, n) != getattr(before, n) for n in kind_of(after).scoring_settings):
        recount_board(connection, after)
    if before.freezes_at and not phase_of(after, now()).is_frozen:
        release_events(transaction, project.key, slug)
    return _as_schema(connection, project, after)


def mark_deleted(connection: Connection, project: Project, *which: ColumnElement[bool]) -> int:
    """Hide boards from readers and players. Returns how many match, hidden already or not."""
    hide = update(boards).where(project.owns(boards), *which).values(deleted=True)
    return connection.execute(hide).rowcount


def _with_defaults(settings: dict[str, Any], join_code: str | None) -> dict[str, Any]:
    """Replace nulls with defaults. Raises `BadRequest` if the settings contradict each other."""
    own = KINDS[settings["kind"]].defaults
    for kind in KINDS:
        for name in KINDS[kind].defaults:
            if name not in own and settings[name] is not None:
                raise BadRequest(f"{name}: is a setting of {kind} boards only")
    opens_at, closes_at = settings["opens_at"], settings["closes_at"]
    if opens_at and closes_at and closes_at <= opens_at:
        raise BadRequest("closes_at: should be later than opens_at")
    defaults = {"public": False, **own}
    completed = {k: defaults.get(k) if value is None else value for k, value in settings.items()}
    return completed | {
        "title": (settings["title"] or "").strip() or settings["slug"],
        "join_code": (join_code or new_join_code()) if completed["joining"] else None,
    }
