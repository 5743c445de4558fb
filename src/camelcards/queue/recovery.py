"""Make up for what dies: a worker that holds jobs, or a message that should have woken one."""

import logging
from collections import Counter
from datetime import datetime

from sqlalchemy import select

from camelcards.infra.database.tables import IS_QUEUED, IS_RUNNING, jobs
from camelcards.infra.runtime import Transaction
from camelcards.jobs.queries import JOBS, to_job_row
from camelcards.queue.enqueue import MAX_ATTEMPTS, requeue
from camelcards.queue.finish import Outcome, finish_jobs
from camelcards.schemas.jobs import JobError

log = logging.getLogger(__name__)

# With two messages waiting, workers join a backlog ever faster, and a frozen one that swallows a
# message leaves another.
SPARE_MESSAGES = 2
_JOBS_IN_A_STEP = 1000

_ANY_QUEUED = select(jobs.c.project_key).where(IS_QUEUED).order_by(jobs.c.project_key).limit(1)
_RUNNING = (
    JOBS.add_columns(jobs.c.lease_token)
    .where(IS_RUNNING)
    .limit(_JOBS_IN_A_STEP)
    .with_for_update(of=jobs, key_share=True, skip_locked=True)
)
_EXHAUSTED = JobError(
    code="attempts_exhausted",
    detail=f"{MAX_ATTEMPTS} workers in a row died, went silent or ran out of disk on this job."
    " It can be retried.",
    errors=[],
).model_dump()


def wake_workers_if_queued(transaction: Transaction) -> None:
    """Top the messages up while any job is queued. A lost message needs no other recovery."""
    if transaction.connection.scalar(_ANY_QUEUED) is not None:
        transaction.workers_to_wake = SPARE_MESSAGES


def recover_expired_leases(transaction: Transaction, before: datetime) -> int:
    """Queue again, or fail, some jobs whose lease ended before this time. Return how many."""
    rows = transaction.connection.execute(_RUNNING.where(jobs.c.lease_expires_at < before)).all()
    lease_sizes = Counter(row.lease_token for row in rows)
    # Only a job that was leased alone can be blamed for its worker's death.
    expired = [
        job._replace(attempts_left=job.attempts_left - (lease_sizes[row.lease_token] == 1))
        for row, job in zip(rows, map(to_job_row, rows), strict=True)
    ]
    if retried := [job for job in expired if job.attempts_left > 0]:
        requeue(transaction, retried)
        transaction.counters["retries"] += len(retried)
    if spent := [job for job in expired if job.attempts_left <= 0]:
        failures = [(job, Outcome("failed", job.hand_count, error=_EXHAUSTED)) for job in spent]
        finish_jobs(transaction, failures)
    for job in expired:
        result = "is queued again" if job.attempts_left > 0 else "has failed: no attempts are left"
        log.warning("lost its worker and %s", result, extra=job.log_fields())
    return len(expired)
