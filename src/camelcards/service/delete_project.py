"""Delete all that a project owns, in short transactions. If it is cut short, run it again."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, func, select, update

from camelcards.boards.boards import mark_deleted
from camelcards.events.feed import delete_some_events_of_project
from camelcards.infra.clock import now
from camelcards.infra.database.bulk import delete_some
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.tables import (
    api_keys,
    batches,
    boards,
    deliveries,
    events,
    jobs,
    profiles,
    projects,
    sessions,
    usage,
    webhooks,
)
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.jobs.batches import HAS_JOBS
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.projects.keys import KEY_CACHE_SECONDS, delete_keys
from camelcards.service.delete import delete_some_jobs
from camelcards.service.delete_entries import clear_some_of_deleted_board

_ROWS_IN_A_STEP = 500
# A project's other rows are deleted with the rows of these tables, or by `_finish`.
_OWNED = (jobs, batches, boards, events, webhooks, profiles)

_Step = Callable[[Transaction, Project], int]


class Deleted(NamedTuple):
    """What one step has deleted."""

    kind: str
    rows: int


def count_owned(connection: Connection, project: Project) -> dict[str, int]:
    """Count the project's rows, by table name."""
    return {
        table.name: connection.execute(select(func.count()).where(project.owns(table))).scalar_one()
        for table in (*_OWNED, api_keys)
    }


def delete_project(runtime: Runtime, project: Project) -> Iterator[Deleted]:
    """Delete a project, and yield after each step. `default` stays, with its limits and keys."""
    while True:
        if runtime.transact(_close, project):
            time.sleep(KEY_CACHE_SECONDS)
        for kind, step in _STEPS.items():
            started = time.monotonic()
            while rows := runtime.transact(step, project):
                if runtime.database.is_sqlite:
                    # The service is another process, which polls for the write lock. To find it
                    # free in a few tries, it must be free half of the time.
                    time.sleep(time.monotonic() - started)
                yield Deleted(kind, rows)
                started = time.monotonic()
        if runtime.transact(_finish, project):
            return


def _close(transaction: Transaction, project: Project) -> bool:
    """Stop keys, sessions, boards and webhooks. Return whether a key was still in force."""
    connection = transaction.connection
    in_force = update(api_keys).filter_by(project_key=project.key, revoked_at=None)
    revoked = connection.execute(in_force.values(revoked_at=now())).rowcount
    key_hashes = select(api_keys.c.key_hash).where(project.owns(api_keys))
    connection.execute(delete(sessions).where(sessions.c.key_hash.in_(key_hashes)))
    mark_deleted(connection, project)
    connection.execute(update(webhooks).where(project.owns(webhooks)).values(enabled=False))
    return revoked > 0


def _rows_of(table: Table, *where: ColumnElement[bool]) -> _Step:
    return lambda transaction, project: delete_some(
        transaction.connection, table, _ROWS_IN_A_STEP, project.owns(table), *where
    )


def _delete_some_deliveries(transaction: Transaction, project: Project) -> int:
    its = (deliveries.c.webhook_key == webhooks.c.key, project.owns(webhooks))
    return delete_some(transaction.connection, deliveries, _ROWS_IN_A_STEP, *its)


_STEPS: dict[str, _Step] = {
    "jobs": lambda each, project: delete_some_jobs(each, project.owns(jobs)),
    "batches": _rows_of(batches, ~HAS_JOBS),
    "deliveries": _delete_some_deliveries,
    "webhooks": _rows_of(webhooks),
    "boards": lambda each, project: clear_some_of_deleted_board(each, project.owns(boards)),
    "profiles": _rows_of(profiles),
    # Events go last, because deleting jobs and boards can add to the feed.
    "events": delete_some_events_of_project,
}


def _finish(transaction: Transaction, project: Project) -> bool:
    """Delete the emptied project. Return False if a late request has added something to it."""
    connection = transaction.connection
    name = select(projects.c.name).filter_by(key=project.key)
    # These wait for `create_key`, and for whatever holds the lock of `require_project`.
    advisory_lock(connection, f"project {connection.scalar(name)}")
    connection.execute(name.with_for_update()).all()
    is_empty = not any(connection.scalar(exists().where(project.owns(t)).select()) for t in _OWNED)
    if is_empty:
        connection.execute(delete(usage).where(project.owns(usage)))
    if project.key == DEFAULT_PROJECT.key:
        # It stays in use with no key or a key from the settings, so it need not end up empty.
        return True
    if is_empty:
        delete_keys(transaction, project)
        connection.execute(delete(projects).filter_by(key=project.key))
    return is_empty
