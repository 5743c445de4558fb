"""Delete jobs, on request or once they are old. Many go in short steps, a transaction each."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import accumulate
from uuid import UUID

from sqlalchemy import Connection, delete, exists, select

from camelcards.boards.boards import lock_boards
from camelcards.boards.entries import remove_player, withdraw
from camelcards.errors import BadRequest, NotFound
from camelcards.events.record import record
from camelcards.jobs.batches import find_batch, finished_batches
from camelcards.jobs.matching import Matching
from camelcards.jobs.queries import JOBS, Query, job_rows, lock_job
from camelcards.projects import Project
from camelcards.runtime import Runtime, Transaction
from camelcards.schemas.filters import Deletion, Filters
from camelcards.storage.rows import JobRow
from camelcards.storage.tables import batches, entries, hands, jobs, standings

_JOBS_IN_A_STEP = 100
_HANDS_IN_A_STEP = 50_000
# SQLite has one writer at a time, and the one that has just finished would be the next as well.
_PAUSE_SECONDS = 0.002


def delete_job(runtime: Runtime, project: Project, job_id: UUID) -> None:
    with runtime.transaction(freeing=True) as transaction:
        _delete_and_tell(transaction, [lock_job(transaction.connection, project, job_id)])


def delete_jobs(runtime: Runtime, project: Project, filters: Filters) -> Deletion:
    """From the newest back, so that jobs which arrive meanwhile stay."""
    if not filters.as_parameters():
        raise BadRequest("Say which jobs to delete, with at least one filter.")
    matching, done, position = Matching(project, filters), Deletion(deleted=0, kept=0), None
    while True:
        # Outside the transaction: a search may be long, and must not hold up other writers.
        with runtime.database.reading() as connection:
            found = _one_step(matching.older(connection, position, _JOBS_IN_A_STEP))
        if not found:
            return done
        position = matching.position_of(found[-1])
        with runtime.transaction(freeing=True) as transaction:
            by_id = JOBS.where(jobs.c.id.in_([job.id for job in found]))
            locked = _lock(transaction.connection, by_id)
            # A worker may have moved some on since they were found.
            locked = [job for job in locked if filters.status in (None, job.status)]
            doomed = [job for job in locked if job.board_kind != "race"]
            _delete_and_tell(transaction, doomed)
        done.deleted += len(doomed)
        done.kept += len(locked) - len(doomed)
        time.sleep(_PAUSE_SECONDS)


def delete_batch(runtime: Runtime, project: Project, batch_id: UUID) -> None:
    while True:
        with runtime.transaction(freeing=True) as transaction:
            connection = transaction.connection
            batch = find_batch(connection, project, batch_id)
            left = _lock(connection, JOBS.where(jobs.c.batch_key == batch.key))
            step = _one_step(left)
            _delete(transaction, step)
            transaction.changed.update(str(job.id) for job in step)
            if len(step) == len(left) < _JOBS_IN_A_STEP:
                connection.execute(delete(batches).filter_by(key=batch.key))
                transaction.changed.add(str(batch_id))
                return
        time.sleep(_PAUSE_SECONDS)


def delete_some_jobs_of_player(transaction: Transaction, project: Project, player: str) -> int:
    """One step of erasing them: a race's jobs too, and those that have left their board.

    Returns how many jobs it deleted.
    """
    connection = transaction.connection
    step = _one_step(_lock(connection, JOBS.where(project.owns(jobs), jobs.c.player == player)))
    lock_boards(connection, (job.board_key for job in step))
    for job in step:
        if job.board and job.board_kind == "race":
            with suppress(NotFound):
                remove_player(connection, project, job.board, player)
    _delete_and_tell(transaction, step)
    return len(step)


def delete_some_old_jobs(transaction: Transaction, finished_before: datetime) -> int:
    """One step of retention. Returns how many jobs it deleted."""
    old = (
        JOBS.where(jobs.c.finished_at < finished_before, entries.c.job_key.is_(None))
        .order_by(jobs.c.finished_at)
        .limit(_JOBS_IN_A_STEP)
        .with_for_update(of=jobs, skip_locked=True)
    )
    step = _one_step(job_rows(transaction.connection, old))
    _delete(transaction, step)
    return len(step)


def delete_old_empty_batches(connection: Connection, created_before: datetime) -> None:
    has_jobs = exists().where(jobs.c.batch_key == batches.c.key)
    connection.execute(delete(batches).where(batches.c.created_at < created_before, ~has_jobs))


def _lock(connection: Connection, query: Query) -> list[JobRow]:
    """In the order in which workers lock, or each could hold a job that the other waits for."""
    first = query.order_by(jobs.c.key).limit(_JOBS_IN_A_STEP)
    return job_rows(connection, first.with_for_update(of=jobs, key_share=True))


def _one_step(found: Sequence[JobRow]) -> list[JobRow]:
    hands_before = accumulate((job.hand_count or 0 for job in found), initial=0)
    return [job for job, n in zip(found, hands_before, strict=False) if n < _HANDS_IN_A_STEP]


def _delete_and_tell(transaction: Transaction, locked_jobs: Sequence[JobRow]) -> None:
    connection = transaction.connection
    _delete(transaction, locked_jobs)
    cancelled = [job for job in locked_jobs if job.finished_at is None]
    record(transaction, finished_batches(connection, (job.batch_key for job in cancelled)))
    transaction.changed.update(str(id) for job in cancelled for id in (job.id, job.batch_id) if id)


def _delete(transaction: Transaction, locked_jobs: Sequence[JobRow]) -> None:
    """Every job that is deleted passes through here."""
    if not (keys := [job.key for job in locked_jobs]):
        return
    connection = transaction.connection
    transaction.job_counts.subtract(
        job.status if job.finished_at else "unfinished" for job in locked_jobs
    )
    _leave_boards(connection, {job.key: job for job in locked_jobs if job.board_key})
    # The jobs first. That waits for a worker that is committing, whose hands are then visible.
    connection.execute(delete(jobs).where(jobs.c.key.in_(keys)))
    connection.execute(delete(hands).where(hands.c.job_key.in_(keys)))


def _leave_boards(connection: Connection, entered: dict[int, JobRow]) -> None:
    """Only an entry that holds a place needs a recount, which must not fall back on the others."""
    if not lock_boards(connection, (job.board_key for job in entered.values())):
        return
    holding = select(standings.c.job_key).where(standings.c.job_key.in_(entered))
    placed = set(connection.scalars(holding))
    connection.execute(delete(entries).where(entries.c.job_key.in_(entered.keys() - placed)))
    for key in sorted(placed):
        withdraw(connection, entered[key])
        connection.execute(delete(entries).filter_by(job_key=key))
