"""Delete jobs, on request or once they are old. Many are deleted in short transactions."""

import random
from collections.abc import Sequence
from datetime import timedelta
from itertools import accumulate
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select

from camelcards.boards.entries import withdraw_entries
from camelcards.errors import BadRequest, Conflict
from camelcards.infra.clock import now
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import batches, events, jobs, projects
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.jobs.batches import HAS_JOBS, find_batch
from camelcards.jobs.deletion import delete_rows
from camelcards.jobs.filters import kept_by_deletion, paginate_jobs
from camelcards.jobs.queries import JOBS, job_rows, lock_job, to_job_row
from camelcards.projects import Project
from camelcards.queue.finish import announce_finished_batches
from camelcards.schemas.filters import Deletion, Filters

_JOBS_IN_A_STEP = 100
# This is about 50,000 hands. It counts input, because a queued job's hands are not yet counted.
_BYTES_IN_A_STEP = 512 * 1024
_BATCHES_IN_A_STEP = 1000

# This selects each project's retention, and the times of its oldest deletable job and batch.
_KEPT_FOR = select(
    *projects.c["key", "retention_days"],
    select(func.min(jobs.c.finished_at))
    .where(
        jobs.c.project_key == projects.c.key,
        jobs.c.board.is_(None),
        jobs.c.finished_at.is_not(None),
    )
    .scalar_subquery(),
    select(func.min(batches.c.created_at)).filter_by(project_key=projects.c.key).scalar_subquery(),
)


def delete_job(transaction: Transaction, project: Project, job_id: UUID) -> None:
    job = lock_job(transaction.connection, project, job_id)
    if job.restricted:
        raise Conflict(
            "job_in_race",
            f"The job is a player's input in the race {job.board}."
            " Take the player off that board first.",
        )
    _delete(transaction, [job])


def delete_failed_job(transaction: Transaction, batch_key: int, job_id: UUID) -> None:
    """Delete the job if it is in the batch and has failed."""
    which = (jobs.c.id == job_id, jobs.c.batch_key == batch_key, jobs.c.status == "failed")
    delete_some_jobs(transaction, *which)


def delete_jobs(runtime: Runtime, project: Project, filters: Filters) -> Deletion:
    """Delete the matching jobs from the newest back, so that jobs which arrive meanwhile stay."""
    if not filters.as_parameters():
        raise BadRequest("Say which jobs to delete, with at least one filter.")
    paginator, done, cursor = paginate_jobs(project, filters), Deletion(deleted=0, kept=0), None

    def delete_found(transaction: Transaction, found: Sequence[JobRow]) -> tuple[int, int]:
        connection, these = transaction.connection, jobs.c.id.in_([job.id for job in found])
        # A worker may have changed the status of some since they were found.
        matching = [j for j in _lock_step(connection, these) if filters.status in (None, j.status)]
        kept = set(connection.scalars(select(jobs.c.key).where(these, kept_by_deletion(filters))))
        deleted = _delete(transaction, [job for job in matching if job.key not in kept])
        return deleted, len(matching) - deleted

    while True:
        # A search may be long, so it stays outside the transaction and holds up no writer.
        with runtime.database.reading() as connection:
            rows = paginator.rows(connection, _JOBS_IN_A_STEP, cursor)
        if not (found := _one_step(list(map(to_job_row, rows)))):
            return done
        cursor = paginator.cursor_of(rows[len(found) - 1])
        deleted, kept = runtime.transact(delete_found, found)
        done = Deletion(deleted=done.deleted + deleted, kept=done.kept + kept)


def delete_batch(runtime: Runtime, project: Project, batch_id: UUID) -> None:
    def step(transaction: Transaction) -> int:
        connection = transaction.connection
        key = find_batch(connection, project, batch_id).key
        if some := _one_step(_lock_step(connection, jobs.c.batch_key == key)):
            delete_rows(transaction, some)
            transaction.notify(job.id for job in some)
        if connection.scalar(exists().where(jobs.c.batch_key == key).select()):
            return 1
        _delete_batches(connection, batches.c.key == key)
        transaction.notify([batch_id])
        return 0

    runtime.transact_in_steps(step)


def delete_some_jobs(transaction: Transaction, *which: ColumnElement[bool]) -> int:
    """Delete one step's worth of the jobs, even a race's. Return how many were deleted."""
    return _delete(transaction, _one_step(_lock_step(transaction.connection, *which)))


def delete_some_old_jobs(transaction: Transaction, default_days: float | None) -> int:
    """Run one step of retention in a project that needs it. Return how many jobs went."""
    connection = transaction.connection
    kept_for = (
        _KEPT_FOR if default_days else _KEPT_FOR.where(projects.c.retention_days.is_not(None))
    )
    rows: list[Any] = list(connection.execute(kept_for))
    # In a fixed order, a project with much to delete would keep the others' old jobs alive.
    random.shuffle(rows)
    for project_key, days, oldest_job, oldest_batch in rows:
        cutoff = now() - timedelta(days=days or default_days or 0)
        if oldest_job and oldest_job < cutoff:
            old = JOBS.where(
                jobs.c.project_key == project_key,
                jobs.c.board.is_(None),
                jobs.c.finished_at < cutoff,
            )
            some = old.order_by(jobs.c.finished_at).limit(_JOBS_IN_A_STEP)
            if step := job_rows(connection, some.with_for_update(of=jobs, skip_locked=True)):
                return _delete(transaction, _one_step(step))
        elif oldest_batch and oldest_batch < cutoff:
            empty = (
                select(batches.c.key)
                .filter_by(project_key=project_key)
                .where(batches.c.created_at < cutoff, ~HAS_JOBS)
            )
            _delete_batches(connection, batches.c.key.in_(empty.limit(_BATCHES_IN_A_STEP)))
    return 0


def _delete_batches(connection: Connection, which: ColumnElement[bool]) -> None:
    """Delete batches that have no jobs left, and their events."""
    keys = connection.scalars(delete(batches).where(which).returning(batches.c.key)).all()
    connection.execute(delete(events).where(events.c.batch_key.in_(keys)))


def _lock_step(connection: Connection, *which: ColumnElement[bool]) -> list[JobRow]:
    """Lock the first jobs in the order of their keys, as workers do, to avoid a deadlock."""
    first = JOBS.where(*which).order_by(jobs.c.key).limit(_JOBS_IN_A_STEP)
    return job_rows(connection, first.with_for_update(of=jobs, key_share=True))


def _one_step(found: Sequence[JobRow]) -> list[JobRow]:
    """Return the first jobs, up to a total size that is quick to delete."""
    bytes_before = accumulate((job.input_size for job in found), initial=0)
    return [job for job, n in zip(found, bytes_before, strict=False) if n < _BYTES_IN_A_STEP]


def _delete(transaction: Transaction, locked_jobs: Sequence[JobRow]) -> int:
    """Delete the jobs, update standings, record the batches that this finishes, wake waiters."""
    if locked_jobs:
        connection = transaction.connection
        withdraw_entries(connection, locked_jobs)
        delete_rows(transaction, locked_jobs)
        cancelled = [job for job in locked_jobs if job.finished_at is None]
        transaction.notify(job.id for job in cancelled)
        announce_finished_batches(transaction, cancelled)
    return len(locked_jobs)
