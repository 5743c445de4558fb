"""A lease is a worker's right to finish a job. It expires unless the worker keeps renewing it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, select, update

from camelcards.infra.clock import now
from camelcards.infra.database.bulk import in_array
from camelcards.infra.database.dialects import SkipFlush
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import IS_PUBLISHED, IS_UNFINISHED, inputs, jobs
from camelcards.infra.messaging.broker import SINGLES_QUEUE
from camelcards.infra.runtime import Transaction
from camelcards.jobs.queries import JOBS, job_rows, lock_oldest
from camelcards.jobs.scheduler import publish_next

# In place of a broker queue, so that the scheduler passes the job over.
_POSTPONED = "postponed"

_INPUT = select(inputs.c.content).where(inputs.c.job_key == jobs.c.key).scalar_subquery()
_LEASED_COLUMNS = (_INPUT, *jobs.c["id", "board", "created_at", "traceparent"])
_IS_WANTED = and_(in_array(jobs.c.id, "job_ids"), IS_UNFINISHED, jobs.c.lease_token.is_(None))
# An UPDATE locks rows in any order, and could deadlock with a deletion. So a group is first locked
# by key. The `+ 0` keeps the planner from scanning the whole primary key to get that order.
_IN_ORDER = select(jobs.c.key).where(_IS_WANTED).order_by(jobs.c.key + 0)
_LOCKED = select(func.count()).select_from(_IN_ORDER.with_for_update(key_share=True).subquery())
# Not flushed to disk: if a crash loses a lease, its worker's results are refused, and the job is
# still queued.
_TAKE = (
    update(jobs)
    .where(_IS_WANTED)
    .values(status="running", attempts=jobs.c.attempts + 1)
    .returning(jobs.c.key, jobs.c.queue, *_LEASED_COLUMNS, SkipFlush())
)
# When a worker dies with a group, nobody knows which job killed it. So a group takes only jobs
# never tried, and uses up no attempt. They come back one to a message, and then attempts count.
_TAKE_ALONE = _TAKE.values(attempts_left=jobs.c.attempts_left - 1)
_TAKE_GROUP = _TAKE.where(jobs.c.attempts == 0, _LOCKED.scalar_subquery() > 0)
_IS_HELD = and_(in_array(jobs.c.key, "job_keys"), jobs.c.lease_token == bindparam("token"))
_LOCK_HELD = JOBS.where(_IS_HELD).order_by(jobs.c.key).with_for_update(of=jobs, key_share=True)
# A locked row is being finished or deleted, and needs no renewal.
_RENEWABLE = select(jobs.c.key).where(_IS_HELD).with_for_update(key_share=True, skip_locked=True)
_RENEW = update(jobs).where(jobs.c.key.in_(_RENEWABLE))


class LeasedJob(NamedTuple):
    content: bytes
    id: UUID
    board: str | None
    created_at: datetime
    traceparent: str | None


@dataclass(frozen=True, eq=False)
class Lease:
    # Random, not a count of attempts, because SQLite gives a deleted job's key to the next one.
    token: UUID
    jobs_by_key: dict[int, LeasedJob]
    uses_an_attempt: bool


def take_lease(transaction: Transaction, job_ids: Sequence[UUID], seconds: float) -> Lease:
    """On those of the jobs that are queued. A repeated message finds none."""
    token, started_at = uuid4(), now()
    taken = transaction.connection.execute(
        _TAKE_ALONE if len(job_ids) == 1 else _TAKE_GROUP,
        {
            "job_ids": job_ids,
            "lease_token": token,
            "lease_expires_at": started_at + timedelta(seconds=seconds),
            "started_at": started_at,
        },
    ).all()
    if not any(job.queue == SINGLES_QUEUE for job in taken):
        publish_next(transaction)
    leased = {job.key: LeasedJob(*job[2:-1]) for job in taken}
    return Lease(token, leased, uses_an_attempt=len(job_ids) == 1)


def renew_lease(transaction: Transaction, lease: Lease, seconds: float) -> None:
    held = {"job_keys": list(lease.jobs_by_key), "token": lease.token}
    expiry = {"lease_expires_at": now() + timedelta(seconds=seconds)}
    transaction.connection.execute(_RENEW, held | expiry)


def lock_held_jobs(connection: Connection, lease: Lease, keys: Collection[int]) -> list[JobRow]:
    """Those of the jobs that the lease still covers. None can be taken away before the commit."""
    return job_rows(connection, _LOCK_HELD, job_keys=list(keys), token=lease.token)


def postpone(transaction: Transaction, lease: Lease, keys: Collection[int]) -> None:
    """Undo the lease on these jobs. They wait until the sweeper calls `resume_postponed`."""
    undo = (
        update(jobs)
        .where(_IS_HELD)
        .values(
            status="queued",
            queue=_POSTPONED,
            lease_token=None,
            lease_expires_at=None,
            attempts=jobs.c.attempts - 1,
            attempts_left=jobs.c.attempts_left + int(lease.uses_an_attempt),
        )
    )
    transaction.connection.execute(undo, {"job_keys": list(keys), "token": lease.token})


def resume_postponed(transaction: Transaction, *which: ColumnElement[bool]) -> None:
    postponed = update(jobs).where(IS_PUBLISHED, jobs.c.queue == _POSTPONED, *which)
    transaction.connection.execute(postponed.values(queue=None))
    publish_next(transaction)


def lock_expired_jobs(connection: Connection) -> list[JobRow]:
    return lock_oldest(connection, jobs.c.status == "running", jobs.c.lease_expires_at < now())
