"""Put jobs in the queue: new ones, and those that get another try."""

import logging
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import insert

from camelcards.errors import Conflict
from camelcards.infra.clock import now
from camelcards.infra.database.bulk import insert_rows, update_rows
from camelcards.infra.database.rows import JOB_COLUMNS, JobRow
from camelcards.infra.database.tables import inputs, job_metadata, jobs
from camelcards.infra.runtime import Transaction
from camelcards.jobs.queries import get_job, lock_job
from camelcards.jobs.usage import count_jobs_in_usage
from camelcards.projects import Project
from camelcards.schemas.jobs import Job

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5

_COLUMNS_OF_A_NEW_JOB = sorted({*JOB_COLUMNS, "folded_name", "search_name"} - {"key"})
_INSERT_INPUTS = insert(inputs)


def enqueue(transaction: Transaction, new: Sequence[tuple[JobRow, bytes]]) -> list[JobRow]:
    """Store each job with its input, and return the jobs with their keys."""
    connection = transaction.connection
    rows = [{name: getattr(job, name) for name in _COLUMNS_OF_A_NEW_JOB} for job, _ in new]
    key_of: dict[UUID, int] = dict(insert_rows(connection, jobs, rows, "id", "key"))
    stored = [job._replace(key=key_of[job.id]) for job, _ in new]
    connection.execute(
        _INSERT_INPUTS, [{"job_key": key_of[job.id], "content": content} for job, content in new]
    )
    pairs = [
        {"job_key": job.key, "project_key": job.project_key, "name": name, "value": value}
        for job in stored
        for name, value in (job.metadata or {}).items()
    ]
    insert_rows(connection, job_metadata, pairs)
    count_jobs_in_usage(transaction, stored, 1)
    transaction.workers_to_wake = 1
    return stored


def requeue(transaction: Transaction, locked_jobs: Sequence[JobRow]) -> None:
    """Queue these jobs again with their `attempts_left`. They keep their place in the order."""
    reset = {"status": "queued", "queued_at": now(), "finished_at": None, "error": None}
    reset |= {"lease_token": None, "lease_expires_at": None}
    changes = {job.key: reset | {"attempts_left": job.attempts_left} for job in locked_jobs}
    update_rows(transaction.connection, jobs, changes)
    transaction.workers_to_wake = 1


def retry_job(transaction: Transaction, project: Project, job_id: UUID) -> Job:
    """Give a job that ran out of attempts a new set of them."""
    job = lock_job(transaction.connection, project, job_id)
    if not job.error or job.error["code"] != "attempts_exhausted":
        raise Conflict("not_retryable", "Only a job that ran out of attempts can be retried.")
    transaction.usage[project.key].update(failed=-1, unfinished=1)
    requeue(transaction, [job._replace(attempts_left=MAX_ATTEMPTS)])
    log.info("queued again on request", extra={"job_id": str(job_id)})
    return get_job(transaction.connection, project, job_id)
