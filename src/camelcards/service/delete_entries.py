"""Delete a board, or take a player off one, in short transactions.

The entries' jobs are kept, as ordinary jobs. A job leaves its board in the transaction that
deletes its entry, so a race's answers are never readable while claims for them count.
"""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, delete, exists, select, text

from camelcards.boards.boards import NoSuchPlayer, find_board, lock_board, mark_deleted
from camelcards.boards.entries import entries_of
from camelcards.boards.standings_updates import replace_rows, stored_rows
from camelcards.errors import NotFound
from camelcards.events.record import release_events
from camelcards.infra.database.tables import boards, entries, idempotency_keys, jobs, standings
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.jobs.deletion import clear_board
from camelcards.projects import Project

_ROWS_IN_A_STEP = 100

# The condition is literal SQL, to match the partial index.
_DELETED_BOARD = select(*boards.c["key", "project_key", "slug"]).where(text("deleted")).limit(1)
_IS_RANKED = exists().where(standings.c.job_key == entries.c.job_key)


def delete_board(runtime: Runtime, project: Project, slug: str) -> None:
    """Hide a board at once, and delete it in steps. A repeat or the sweeper can finish those."""
    has_slug = boards.c.slug == slug
    if not runtime.transact(lambda each: mark_deleted(each.connection, project, has_slug)):
        raise NotFound("There is no such board.")
    runtime.transact_in_steps(clear_some_of_deleted_board, project.owns(boards), has_slug)


def clear_some_of_deleted_board(transaction: Transaction, *which: ColumnElement[bool]) -> int:
    """Clear some entries, or else withheld events, or else the board. Return 0 if none is left."""
    connection = transaction.connection
    if not (board := connection.execute(_DELETED_BOARD.where(*which)).first()):
        return 0
    on_board = entries.c.board_key == board.key
    keys = _job_keys(connection, _ROWS_IN_A_STEP, on_board)
    _lock_jobs(connection, keys)
    if not connection.scalar(_DELETED_BOARD.filter_by(key=board.key).with_for_update()):
        return 1  # Another process has just finished this board.
    if keys:
        _delete_entries(connection, keys, on_board)
        return len(keys)
    if released := release_events(transaction, board.project_key, board.slug, _ROWS_IN_A_STEP):
        return released
    connection.execute(delete(idempotency_keys).filter_by(board_key=board.key))
    return connection.execute(delete(boards).filter_by(key=board.key)).rowcount


def remove_player(runtime: Runtime, project: Project, slug: str, player: str) -> None:
    """Delete all of a player's entries, even unfinished ones, which would put them back later."""
    if not runtime.transact_in_steps(_remove_some_entries, project, slug, player):
        raise NoSuchPlayer


def _remove_some_entries(transaction: Transaction, project: Project, slug: str, player: str) -> int:
    """Delete ranked entries last, so that a player whose removal was cut short still shows."""
    connection = transaction.connection
    theirs = entries_of(find_board(connection, project, slug), player)
    keys = _job_keys(connection, _ROWS_IN_A_STEP, theirs, ~_IS_RANKED)
    if len(keys) < _ROWS_IN_A_STEP:
        keys += _job_keys(connection, _ROWS_IN_A_STEP - len(keys), theirs, _IS_RANKED)
    _lock_jobs(connection, keys)
    board = lock_board(connection, project, slug)
    periods = connection.scalars(select(standings.c.period).where(standings.c.job_key.in_(keys)))
    if rows := stored_rows(connection, board, [player], set(periods)):
        replace_rows(connection, board, rows, [])
    _delete_entries(connection, keys, theirs)
    return len(keys)


def _job_keys(connection: Connection, limit: int, *which: ColumnElement[bool]) -> list[int]:
    return list(connection.scalars(select(entries.c.job_key).where(*which).limit(limit)))


def _lock_jobs(connection: Connection, keys: Sequence[int]) -> None:
    """Lock jobs by key and before their board, as workers do, so that neither can deadlock."""
    in_order = select(jobs.c.key).where(jobs.c.key.in_(keys)).order_by(jobs.c.key)
    connection.execute(in_order.with_for_update(key_share=True)).all()


def _delete_entries(
    connection: Connection, keys: Sequence[int], which: ColumnElement[bool]
) -> None:
    """Delete the entries that still match, since one may have changed before it was locked."""
    found = connection.execute(select(entries.c.job_key, which).where(entries.c.job_key.in_(keys)))
    matching = [key for key, matches in found if matches]
    connection.execute(delete(entries).where(entries.c.job_key.in_(matching)))
    clear_board(connection, jobs.c.key.in_(matching))
