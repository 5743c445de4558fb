"""Put jobs in the queued state, and plan the messages that announce them."""

import logging
from collections.abc import Callable, Hashable, Sequence
from uuid import UUID

from sqlalchemy import Connection, insert

from camelcards.broker import BATCHES_QUEUE, SINGLES_QUEUE, Message
from camelcards.clock import now
from camelcards.errors import Conflict
from camelcards.jobs.queries import get_job, lock_job
from camelcards.projects import Project
from camelcards.runtime import Runtime, Transaction
from camelcards.schemas.jobs import MAX_BATCH_INPUTS, Job
from camelcards.storage.dialects import take_turn
from camelcards.storage.rows import JobRow
from camelcards.storage.sets import insert_rows, update_rows
from camelcards.storage.tables import inputs, job_counts, job_metadata, jobs
from camelcards.storage.tallies import read_tallies

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5

# Enough to spread the cost of a message and a commit, and little enough to hold a worker for only
# a tenth of a second.
_JOBS_IN_A_MESSAGE = 25
_BYTES_IN_A_MESSAGE = 256 * 1024
# More than all concurrent submissions can add between counting the backlog and committing.
_AMPLE_ROOM = 50 * MAX_BATCH_INPUTS

_INSERT_INPUTS = insert(inputs)
_STORED_WHEN_NEW = (
    *("id", "project_key", "batch_key", "name", "folded_name", "metadata", "player"),
    *("input_size", "input_sha256", "hand_count", "request_id", "status"),
    *("attempts", "attempts_left", "created_at", "published_at", "message_id"),
)


def room_in_backlog(connection: Connection, max_backlog: int) -> int:
    def room() -> int:
        return max_backlog - int(read_tallies(connection, job_counts)["unfinished"])

    if max_backlog > _AMPLE_ROOM and (ample := room()) > _AMPLE_ROOM:
        return ample
    take_turn(connection, "backlog")
    return room()


def queue_new(transaction: Transaction, new: Sequence[tuple[JobRow, bytes]]) -> list[JobRow]:
    """Store each job with its input, and return the jobs with their keys."""
    connection = transaction.connection
    queued = _announced(transaction, [job for job, _ in new], lambda job: job.batch_key)
    rows = [{name: getattr(job, name) for name in _STORED_WHEN_NEW} for job in queued]
    transaction.job_counts["unfinished"] += len(queued)
    key_of: dict[UUID, int] = dict(insert_rows(connection, jobs, rows, "id", "key"))
    connection.execute(
        _INSERT_INPUTS, [{"job_key": key_of[job.id], "content": content} for job, content in new]
    )
    pairs = [
        {"job_key": key_of[job.id], "project_key": job.project_key, "name": name, "value": value}
        for job in queued
        for name, value in (job.metadata or {}).items()
    ]
    insert_rows(connection, job_metadata, pairs)
    return [job._replace(key=key_of[job.id]) for job in queued]


def queue_again(transaction: Transaction, locked_jobs: Sequence[JobRow]) -> None:
    # A job that has been tried before travels alone, in case it is what killed the worker.
    queued = _announced(
        transaction, locked_jobs, lambda job: job.id if job.attempts else job.message_id
    )
    afresh: dict[str, object] = {"status": "queued", "published_at": now()}
    afresh |= dict.fromkeys(("lease_token", "lease_expires_at", "finished_at", "error"))
    changes = {
        job.key: {**afresh, "message_id": job.message_id, "attempts_left": job.attempts_left}
        for job in queued
    }
    update_rows(transaction.connection, jobs, changes)


def retry_job(runtime: Runtime, project: Project, job_id: UUID) -> Job:
    with runtime.transaction() as transaction:
        job = lock_job(transaction.connection, project, job_id)
        if not job.error or job.error["code"] != "attempts_exhausted":
            raise Conflict("not_retryable", "Only a job that ran out of attempts can be retried.")
        transaction.job_counts.update(failed=-1, unfinished=1)
        queue_again(transaction, [job._replace(attempts_left=MAX_ATTEMPTS)])
        retried = get_job(transaction.connection, project, job_id)
    log.info("queued again on request", extra={"job_id": str(job_id)})
    return retried


def _announced(
    transaction: Transaction, queued: Sequence[JobRow], company: Callable[[JobRow], Hashable]
) -> list[JobRow]:
    """Add messages to the outbox. Jobs of the same company share them, as far as they fit."""
    latest: dict[Hashable, tuple[Message, int]] = {}
    announced = []
    for job in queued:
        message, size = latest.get(company(job), (None, 0))
        size += job.input_size
        if not message or len(message.job_ids) == _JOBS_IN_A_MESSAGE or size > _BYTES_IN_A_MESSAGE:
            message = Message(BATCHES_QUEUE if job.batch_key else SINGLES_QUEUE, [])
            size = job.input_size
            transaction.outbox.append(message)
        latest[company(job)] = message, size
        message.job_ids.append(job.id)
        announced.append(job._replace(message_id=message.id))
    return announced
