"""Change the state of jobs: queue, queue again, finish and delete. Leases are in `leases.py`."""

import logging
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from camelcards.errors import Conflict
from camelcards.infra.clock import now
from camelcards.infra.database.bulk import insert_rows, update_rows
from camelcards.infra.database.hands import delete_hands
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import events, inputs, job_metadata, jobs
from camelcards.infra.runtime import Transaction
from camelcards.jobs.queries import get_job, lock_job
from camelcards.jobs.scheduler import publish_next, publish_singles
from camelcards.jobs.statistics import record_durations
from camelcards.projects import Project
from camelcards.schemas.jobs import Job, Status

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5

_NO_LEASE = {"lease_token": None, "lease_expires_at": None}
_INSERT_INPUTS = insert(inputs)
_COLUMNS_OF_A_NEW_JOB = (
    *("id", "project_key", "batch_key", "name", "folded_name", "search_name", "metadata"),
    *("board", "player", "restricted", "input_size", "input_sha256", "hand_count", "request_id"),
    *("status", "attempts", "attempts_left", "created_at", "published_at", "message_id", "queue"),
    "traceparent",
)


class Outcome(NamedTuple):
    """The columns that finishing a job sets."""

    status: Status
    hand_count: int | None = None
    part1: int | None = None
    part2: int | None = None
    warnings: list[str] | None = None
    error: dict[str, Any] | None = None


def queue_new(
    transaction: Transaction, new: Sequence[tuple[JobRow, bytes]], idle_projects: Collection[int]
) -> list[JobRow]:
    """Store each job with its input, and return the jobs with their keys.

    Afterwards call `publish_next` if any has no `queue`.
    """
    connection = transaction.connection
    queued = publish_singles(transaction, [job for job, _ in new], idle_projects)
    rows = [{name: getattr(job, name) for name in _COLUMNS_OF_A_NEW_JOB} for job in queued]
    _count(transaction, queued, 1)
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
    """They go back to the backlog, where they keep their place in their project's order."""
    reset = {"status": "queued", "queue": None, "published_at": now(), **_NO_LEASE}
    reset |= {"finished_at": None, "error": None}
    changes = {job.key: reset | {"attempts_left": job.attempts_left} for job in locked_jobs}
    update_rows(transaction.connection, jobs, changes)
    publish_next(transaction)


def retry_job(transaction: Transaction, project: Project, job_id: UUID) -> Job:
    job = lock_job(transaction.connection, project, job_id)
    if not job.error or job.error["code"] != "attempts_exhausted":
        raise Conflict("not_retryable", "Only a job that ran out of attempts can be retried.")
    transaction.usage[project.key].update(failed=-1, unfinished=1)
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
    _count(transaction, (job for job, _ in locked_jobs), -1)
    _count(transaction, finished, 1)
    record_durations(transaction, finished)
    return finished


def delete_rows(transaction: Transaction, locked_jobs: Sequence[JobRow]) -> None:
    keys = [job.key for job in locked_jobs]
    _count(transaction, locked_jobs, -1)
    # The jobs first: that waits for a worker that is committing, whose rows are then visible.
    transaction.connection.execute(delete(jobs).where(jobs.c.key.in_(keys)))
    delete_hands(transaction.connection, keys)
    transaction.connection.execute(delete(events).where(events.c.job_key.in_(keys)))


def clear_board(connection: Connection, *which: ColumnElement[bool]) -> None:
    """Make these jobs ordinary ones, which any reader sees and retention deletes."""
    in_lock_order = select(jobs.c.key).where(*which).order_by(jobs.c.key)
    locked = in_lock_order.with_for_update(key_share=True).correlate(None)
    connection.execute(
        update(jobs).where(jobs.c.key.in_(locked)).values(board=None, restricted=False)
    )


def _count(transaction: Transaction, counted: Iterable[JobRow], sign: int) -> None:
    """Add jobs to their projects' usage, or with -1 take them out of it."""
    for job in counted:
        usage = transaction.usage[job.project_key]
        usage[job.status if job.finished_at else "unfinished"] += sign
        usage["stored_bytes"] += sign * job.input_size
        if job.status == "succeeded":
            usage["hands"] += sign * (job.hand_count or 0)
