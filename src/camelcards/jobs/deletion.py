"""Delete jobs, on request or once they are old."""

from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate
from uuid import UUID

from sqlalchemy import Connection, delete, exists, select

from camelcards.boards.entries import withdraw
from camelcards.events.record import record
from camelcards.jobs.batches import finished_batches
from camelcards.jobs.queries import lock_job
from camelcards.projects import Project
from camelcards.runtime import Runtime
from camelcards.storage.tables import batches, entries, hands, jobs

_JOBS_IN_A_STEP = 100
_HANDS_IN_A_STEP = 50_000


def delete_job(runtime: Runtime, project: Project, job_id: UUID) -> None:
    with runtime.transaction(freeing=True) as transaction:
        connection = transaction.connection
        job = lock_job(connection, project, job_id)
        withdraw(connection, job)
        _delete(connection, [job.key])
        if job.finished_at is None:
            record(transaction, finished_batches(connection, [job.batch_key]))


def _delete(connection: Connection, job_keys: Sequence[int]) -> None:
    # The jobs first. That waits for a worker that is committing, whose hands are then visible.
    connection.execute(delete(jobs).where(jobs.c.key.in_(job_keys)))
    connection.execute(delete(hands).where(hands.c.job_key.in_(job_keys)))


def delete_some_old_jobs(connection: Connection, finished_before: datetime) -> int:
    """One short step of retention. Returns how many jobs it deleted."""
    old = connection.execute(
        select(jobs.c.key, jobs.c.hand_count)
        .where(jobs.c.finished_at < finished_before)
        .where(~exists().where(entries.c.job_key == jobs.c.key))
        .order_by(jobs.c.finished_at)
        .limit(_JOBS_IN_A_STEP)
        .with_for_update(skip_locked=True)
    ).all()
    hands_before = accumulate((job.hand_count or 0 for job in old), initial=0)
    keys = [job.key for job, n in zip(old, hands_before, strict=False) if n < _HANDS_IN_A_STEP]
    if keys:
        _delete(connection, keys)
    return len(keys)


def delete_old_empty_batches(connection: Connection, created_before: datetime) -> None:
    has_jobs = exists().where(jobs.c.batch_key == batches.c.key)
    connection.execute(delete(batches).where(batches.c.created_at < created_before, ~has_jobs))
