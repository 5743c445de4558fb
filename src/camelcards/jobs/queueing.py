"""Put jobs in the queued state, and plan the messages that announce them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import bindparam, func, insert, select, update

from camelcards.errors import BacklogFull
from camelcards.jobs.broker import BATCHES_QUEUE, SINGLES_QUEUE, Message
from camelcards.jobs.service import Transaction
from camelcards.resources.jobs import MAX_BATCH_INPUTS, UNFINISHED
from camelcards.storage.columns import AnyRow, now
from camelcards.storage.dialects import take_turn
from camelcards.storage.tables import inputs, jobs

MAX_ATTEMPTS = 5

# Enough to spread the cost of a message and a commit, and little enough to hold a worker for only
# a tenth of a second.
_JOBS_IN_A_MESSAGE = 25
_BYTES_IN_A_MESSAGE = 256 * 1024
# More than all concurrent submissions can add between counting the backlog and committing.
_AMPLE_ROOM = 50 * MAX_BATCH_INPUTS

_COUNT_BACKLOG = select(func.count()).select_from(jobs).where(jobs.c.status.in_(UNFINISHED))


@dataclass(frozen=True)
class Submission:
    content: bytes
    name: str | None = None
    hand_count: int | None = None


def queue_new_jobs(
    transaction: Transaction,
    submissions: Sequence[Submission],
    batch_key: int | None = None,
    created_at: datetime | None = None,
) -> Sequence[AnyRow]:
    """Store the inputs with a job each, and return the jobs' rows in the same order."""
    _require_room(transaction, len(submissions))
    published_at = now()
    values: list[dict[str, Any]] = [
        {
            "id": uuid4(),
            "batch_key": batch_key,
            "name": submission.name or None,
            "input_size": len(submission.content),
            "hand_count": submission.hand_count,
            "status": "queued",
            "attempts": 0,
            "attempts_left": MAX_ATTEMPTS,
            "created_at": created_at or published_at,
            "published_at": published_at,
        }
        for submission in submissions
    ]
    message_ids = _announce(transaction, values)
    for job in values:
        job["message_id"] = message_ids[job["id"]]
    connection = transaction.connection
    stored = {row.id: row for row in connection.execute(insert(jobs).returning(jobs), values)}
    rows = [stored[job["id"]] for job in values]
    connection.execute(
        insert(inputs),
        [
            {"job_key": row.key, "content": submission.content}
            for row, submission in zip(rows, submissions, strict=True)
        ],
    )
    return rows


def queue_again(transaction: Transaction, locked_jobs: Sequence[AnyRow]) -> None:
    if not locked_jobs:
        return
    message_ids = _announce(transaction, [job._asdict() for job in locked_jobs])
    transaction.connection.execute(
        update(jobs)
        .where(jobs.c.key == bindparam("job_key"))
        .values(
            status="queued",
            published_at=now(),
            lease_token=None,
            lease_expires_at=None,
            finished_at=None,
            error=None,
        ),
        [{"job_key": job.key, "message_id": message_ids[job.id]} for job in locked_jobs],
    )


def _announce(transaction: Transaction, queued: Iterable[dict[str, Any]]) -> dict[UUID, UUID]:
    """Add messages for the jobs to the outbox. Returns each job's message id."""
    message_ids = {}
    group, group_bytes = None, 0
    for job in queued:
        in_batch = job["batch_key"] is not None
        # A job that has been tried before travels alone, in case it is what killed the worker.
        if not in_batch or job["attempts"] > 0:
            message = Message(BATCHES_QUEUE if in_batch else SINGLES_QUEUE, [])
            transaction.outbox.append(message)
        else:
            group_bytes += job["input_size"]
            if (
                group is None
                or len(group.job_ids) == _JOBS_IN_A_MESSAGE
                or group_bytes > _BYTES_IN_A_MESSAGE
            ):
                group, group_bytes = Message(BATCHES_QUEUE, []), job["input_size"]
                transaction.outbox.append(group)
            message = group
        message.job_ids.append(job["id"])
        message_ids[job["id"]] = message.id
    return message_ids


def _require_room(transaction: Transaction, job_count: int) -> None:
    def room() -> int:
        return transaction.max_backlog - transaction.connection.execute(_COUNT_BACKLOG).scalar_one()

    if transaction.max_backlog > _AMPLE_ROOM and room() > _AMPLE_ROOM:
        return
    take_turn(transaction.connection, "backlog")
    if room() < job_count:
        raise BacklogFull(transaction.max_backlog)
