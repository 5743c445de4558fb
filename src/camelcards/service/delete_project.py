"""Delete all that a project owns, in short transactions. If it is cut short, run it again."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, func, select, update

from camelcards.boards.boards import mark_deleted
from camelcards.events.feed import delete_some_events_of_project
from camelcards.infra.clock import now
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


class Deleted(NamedTuple):
    """What one step has deleted."""

    kind: str
    rows: int


def count_owned(connection: Connection, project: Project) -> dict[str, int]:
    """By table name."""
    return {
        table.name: connection.execute(select(func.count()).where(project.owns(table))).scalar_one()
        for table in (*_OWNED, api_keys)
    }


def delete_project(runtime: Runtime, project: Project) -> Iterator[Deleted]:
    """Works as it is iterated. `default` is emptied, and keeps its limits and its revoked keys."""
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
    """Stop keys, sessions, join codes, players' links and webhooks. True if it revoked a key."""
    connection = transaction.connection
    in_force = update(api_keys).filter_by(project_key=project.key, revoked_at=None)
    revoked = connection.execute(in_force.values(revoked_at=now())).rowcount
    key_hashes = select(api_keys.c.key_hash).where(project.owns(api_keys))
    connection.execute(delete(sessions).where(sessions.c.key_hash.in_(key_hashes)))
    mark_deleted(connection, project)
    connection.execute(update(webhooks).where(project.owns(webhooks)).values(enabled=False))
    return revoked > 0


def _delete_some_batches(transaction: Transaction, project: Project) -> int:
    some = select(batches.c.key).where(project.owns(batches), ~HAS_JOBS).limit(_ROWS_IN_A_STEP)
    return transaction.connection.execute(delete(batches).where(batches.c.key.in_(some))).rowcount


def _delete_some_deliveries(transaction: Transaction, project: Project) -> int:
    its = select(deliveries.c.key).join(webhooks).where(project.owns(webhooks))
    some = delete(deliveries).where(deliveries.c.key.in_(its.limit(_ROWS_IN_A_STEP)))
    return transaction.connection.execute(some).rowcount


def _delete_some_profiles(transaction: Transaction, project: Project) -> int:
    some = select(profiles.c.player).where(project.owns(profiles)).limit(_ROWS_IN_A_STEP)
    its = delete(profiles).where(project.owns(profiles))
    deleted = transaction.connection.execute(its.where(profiles.c.player.in_(some.correlate(None))))
    return deleted.rowcount


def _delete_webhooks(transaction: Transaction, project: Project) -> int:
    return transaction.connection.execute(delete(webhooks).where(project.owns(webhooks))).rowcount


_STEPS: dict[str, Callable[[Transaction, Project], int]] = {
    "jobs": lambda each, project: delete_some_jobs(each, project.owns(jobs)),
    "batches": _delete_some_batches,
    "deliveries": _delete_some_deliveries,
    "webhooks": _delete_webhooks,
    "boards": lambda each, project: clear_some_of_deleted_board(each, project.owns(boards)),
    "profiles": _delete_some_profiles,
    # Last, because deleting jobs and boards can add to the feed.
    "events": delete_some_events_of_project,
}


def _finish(transaction: Transaction, project: Project) -> bool:
    """Returns False if a request that was under way has added something meanwhile."""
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
