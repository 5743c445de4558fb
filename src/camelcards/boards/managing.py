"""Create, change and delete boards, and take players and entries off them."""

from typing import Any
from uuid import UUID

from sqlalchemy import Connection, delete, exists, insert, select, update

from camelcards.boards import races, winnings
from camelcards.boards.lookup import board_from_row, entries_of, lock_board, lock_board_of
from camelcards.boards.results import replace_standing
from camelcards.errors import BadRequest, Conflict, NotFound
from camelcards.jobs.deleting import delete_jobs
from camelcards.jobs.lookup import lock_job
from camelcards.resources.boards import Board, BoardChanges, NewBoard
from camelcards.storage.columns import now
from camelcards.storage.dialects import take_turn
from camelcards.storage.tables import boards, entries

_DEFAULTS_OF_KIND: dict[str, dict[str, Any]] = {
    "winnings": {"keep": "best"},
    "race": {"max_wrong": 10, "penalty_seconds": 60, "hints": False},
}


def create_board(connection: Connection, new: NewBoard) -> Board:
    values = _completed(new.model_dump())
    take_turn(connection, f"board {new.slug}")
    if connection.scalar(select(exists().where(boards.c.slug == new.slug))):
        raise Conflict("slug_taken", f"There is already a board called {new.slug}.")
    board = insert(boards).values(**values, created_at=now(), player_count=0)
    return board_from_row(connection.execute(board.returning(boards)).one())


def change_board(connection: Connection, slug: str, changes: BoardChanges) -> Board:
    before = lock_board(connection, slug)
    settings = {name: getattr(before, name) for name in BoardChanges.model_fields}
    sent = changes.model_dump(exclude_unset=True)
    for name in ("slug", "kind", "keep"):
        if sent.get(name, settings[name]) != settings[name]:
            raise BadRequest(f"{name}: cannot be changed")
    change = update(boards).where(boards.c.key == before.key).values(_completed(settings | sent))
    after = connection.execute(change.returning(boards)).one()
    timing_before = before.opens_at, before.penalty_seconds
    if after.kind == "race" and (after.opens_at, after.penalty_seconds) != timing_before:
        races.retime_all(connection, after)
    return board_from_row(after)


def _completed(settings: dict[str, Any]) -> dict[str, Any]:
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
    return completed | {"title": (settings["title"] or "").strip() or settings["slug"]}


def delete_board(connection: Connection, slug: str) -> None:
    """Its jobs stay, as ordinary ones."""
    connection.execute(delete(boards).where(boards.c.key == lock_board(connection, slug).key))


def remove_player(connection: Connection, slug: str, player: str) -> None:
    """Unfinished entries go too, or the player would be back when one finished."""
    board = lock_board(connection, slug)
    replace_standing(connection, board, player, [])
    if not connection.execute(delete(entries).where(entries_of(board, player))).rowcount:
        raise NotFound("There is no such player on this board.")


def delete_job(connection: Connection, job_id: UUID) -> None:
    """Delete any job. If it is an entry, its player falls back to their next."""
    job = lock_job(connection, job_id)
    entry = connection.execute(select(entries).where(entries.c.job_key == job.key)).first()
    if entry and (board := lock_board_of(connection, entry)):
        if board.kind == "race":
            raise Conflict(
                "job_in_race",
                f"The job is a player's input in the race {board.slug}."
                " Take the player off that board first.",
            )
        winnings.work_out_standing(connection, board, entry.player, without_job_key=job.key)
    delete_jobs(connection, [job.key])
