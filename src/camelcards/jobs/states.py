"""Change the state of jobs: queue, queue again, finish and delete. Leases are in `leases.py`."""

import logging
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from camelcards.broker import BATCHES_QUEUE, SINGLES_QUEUE, Message
from camelcards.clock import now
from camelcards.errors import Conflict
from camelcards.jobs.queries import get_job, lock_job
from camelcards.jobs.statistics import count_finished
from camelcards.projects import Project
from camelcards.runtime import Transaction
from camelcards.schemas.jobs import MAX_BATCH_INPUTS, Job, Status
from camelcards.storage.bulk import insert_rows, update_rows
from camelcards.storage.counters import read_counters
from camelcards.storage.dialects import advisory_lock
from camelcards.storage.hands import delete_hands
from camelcards.storage.rows import JobRow
from camelcards.storage.tables import inputs, job_counts, job_metadata, jobs

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5

# Enough to spread the cost of a message and a commit, and little enough to hold a worker for only
# a tenth of a second.
_JOBS_IN_A_MESSAGE = 25
_BYTES_IN_A_MESSAGE = 256 * 1024
# More than all concurrent submissions can add between counting the backlog and committing.
_ROOM_THAT_NEEDS_NO_LOCK = 50 * MAX_BATCH_INPUTS

_NO_LEASE = {"lease_token": None, "lease_expires_at": None}
_INSERT_INPUTS = insert(inputs)
_COLUMNS_OF_A_NEW_JOB = (
    *("id", "project_key", "batch_key", "name", "folded_name", "metadata"),
    *("board", "player", "restricted", "input_size", "input_sha256", "hand_count", "request_id"),
    *("status", "attempts", "attempts_left", "created_at", "published_at", "message_id"),
)


class Outcome(NamedTuple):
    """The columns that finishing a job sets."""

    status: Status
    hand_count: int | None = None
    part1: int | None = None
    part2: int | None = None
    warnings: list[str] | None = None
    error: dict[str, Any] | None = None


def room_in_backlog(connection: Connection, max_backlog: int) -> int:
    def room() -> int:
        return max_backlog - int(read_counters(connection, job_counts)["unfinished"])

    if max_backlog > _ROOM_THAT_NEEDS_NO_LOCK and (ample := room()) > _ROOM_THAT_NEEDS_NO_LOCK:
        return ample
    advisory_lock(connection, "backlog")
    return room()


def queue_new(transaction: Transaction, new: Sequence[tuple[JobRow, bytes]]) -> list[JobRow]:
    """Store each job with its input, and return the jobs with their keys."""
    connection = transaction.connection
    queued = _add_to_outbox(transaction, [job for job, _ in new], lambda job: job.batch_key)
    rows = [{name: getattr(job, name) for name in _COLUMNS_OF_A_NEW_JOB} for job in queued]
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
    # A job that has been tried gets a message of its own, in case it is what killed the worker.
    queued = _add_to_outbox(
        transaction, locked_jobs, lambda job: job.id if job.attempts else job.message_id
    )
    reset = {"status": "queued", "published_at": now(), "finished_at": None, "error": None}
    changes = {
        job.key: {"message_id": job.message_id, "attempts_left": job.attempts_left}
        | reset
        | _NO_LEASE
        for job in queued
    }
    update_rows(transaction.connection, jobs, changes)


def retry_job(transaction: Transaction, project: Project, job_id: UUID) -> Job:
    job = lock_job(transaction.connection, project, job_id)
    if not job.error or job.error["code"] != "attempts_exhausted":
        raise Conflict("not_retryable", "Only a job that ran out of attempts can be retried.")
    transaction.job_counts.update(failed=-1, unfinished=1)
    queue_again(transaction, [job._replace(attempts_left=MAX_ATTEMPTS)])
    log.info("queued again on request", extra={"job_id": str(job_id)})
    return get_job(transaction.connection, project, job_id)


def mark_finished(
    transaction: Transaction, locked_jobs: Sequence[tuple[JobRow, Outcome]]
) -> list[JobRow]:
    finished_at = now()
    changes = [(job, {**end._asdict(), "finished_at": finished_at}) for job, end in locked_jobs]
    update_rows(transaction.connection, jobs, {job.key: new | _NO_LEASE for job, new in changes})
    finished = [job._replace(**new) for job, new in changes]
    count_finished(transaction, finished)
    return finished


def delete_rows(transaction: Transaction, locked_jobs: Sequence[JobRow]) -> None:
    keys = [job.key for job in locked_jobs]
    transaction.job_counts.subtract(
        job.status if job.finished_at else "unfinished" for job in locked_jobs
    )
    # The jobs first: that waits for a worker that is committing, whose hands are then visible.
    transaction.connection.execute(delete(jobs).where(jobs.c.key.in_(keys)))
    delete_hands(transaction.connection, keys)


def clear_board(connection: Connection, *which: ColumnElement[bool]) -> None:
    """Make these jobs ordinary ones, which any reader sees and retention deletes."""
    in_lock_order = select(jobs.c.key).where(*which).order_by(jobs.c.key)
    locked = in_lock_order.with_for_update(key_share=True).correlate(None)
    connection.execute(
        update(jobs).where(jobs.c.key.in_(locked)).values(board=None, restricted=False)
    )


def _add_to_outbox(
    transaction: Transaction, queued: Sequence[JobRow], group_key: Callable[[JobRow], Hashable]
) -> list[JobRow]:
    """Jobs with the same group key share a message, as far as they fit."""
    latest: dict[Hashable, tuple[Message, int]] = {}
    with_messages = []
    for job in queued:
        message, size = latest.get(group_key(job), (None, 0))
        size += job.input_size
        if not message or len(message.job_ids) == _JOBS_IN_A_MESSAGE or size > _BYTES_IN_A_MESSAGE:
            message = Message(BATCHES_QUEUE if job.batch_key else SINGLES_QUEUE, [])
            size = job.input_size
            transaction.outbox.append(message)
        latest[group_key(job)] = message, size
        message.job_ids.append(job.id)
        with_messages.append(job._replace(message_id=message.id))
    return with_messages
