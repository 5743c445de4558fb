"""Accept work. When one of these functions returns, the job is safe in the database."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID, uuid4

from sqlalchemy import insert, update

from camelcards.errors import Conflict
from camelcards.jobs.idempotency import IdempotencyKey, Repeatable
from camelcards.jobs.lookup import job_by_key, job_from_row, lock_job, summarise_batch
from camelcards.jobs.queueing import MAX_ATTEMPTS, Submission, queue_again, queue_new_jobs
from camelcards.jobs.service import Service
from camelcards.resources.jobs import Batch, Job
from camelcards.scoring.reading import read_deal
from camelcards.storage.columns import AnyRow, now
from camelcards.storage.tables import batches, jobs

log = logging.getLogger(__name__)


def validated(submission: Submission) -> Submission:
    """The submission with its hands counted. Raises `InvalidInput`."""
    return replace(submission, hand_count=len(read_deal(submission.content)))


def submit_job(service: Service, submission: Submission, key: IdempotencyKey | None = None) -> Job:
    submission = validated(submission)
    request = Repeatable.of(key, "job", [submission])
    with service.transaction() as transaction:
        if job_key := request.earlier_result(transaction.connection):
            return job_by_key(transaction.connection, job_key)
        [row] = queue_new_jobs(transaction, [submission])
        request.remember(transaction.connection, job_key=row.key)
    return log_accepted(row)


def log_accepted(row: AnyRow) -> Job:
    log.info("accepted", extra={"job_id": row.id})
    return job_from_row(row, batch_id=None)


def submit_batch(
    service: Service, submissions: Sequence[Submission], key: IdempotencyKey | None = None
) -> Batch:
    """The inputs are not read here: the workers fail the job of each bad one."""
    request = Repeatable.of(key, "batch", submissions)
    with service.transaction() as transaction:
        connection = transaction.connection
        batch_key = request.earlier_result(connection)
        if batch_key is None:
            new_batch = insert(batches).values(id=uuid4(), created_at=now())
            batch_key = connection.execute(new_batch.returning(batches.c.key)).scalar_one()
            queue_new_jobs(transaction, submissions, batch_key)
            request.remember(connection, batch_key=batch_key)
        batch = summarise_batch(connection, batches.c.key == batch_key)
    log.info("batch %s accepted with %d jobs", batch.id, batch.job_count)
    return batch


def retry_job(service: Service, job_id: UUID) -> Job:
    with service.transaction() as transaction:
        connection = transaction.connection
        row = lock_job(connection, job_id)
        if row.status != "failed" or row.error["code"] != "attempts_exhausted":
            raise Conflict("not_retryable", "Only a job that ran out of attempts can be retried.")
        queue_again(transaction, [row])
        connection.execute(
            update(jobs).where(jobs.c.key == row.key).values(attempts_left=MAX_ATTEMPTS)
        )
        job = job_by_key(connection, row.key)
    log.info("queued again on request", extra={"job_id": job_id})
    return job
