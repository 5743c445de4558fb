"""A lease is a worker's right to finish a job. It expires unless the worker keeps renewing it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy import Connection, and_, bindparam, func, select, update

from camelcards.clock import now
from camelcards.jobs.queries import JOBS, job_rows, lock_oldest
from camelcards.runtime import Transaction
from camelcards.storage.bulk import in_array
from camelcards.storage.rows import JobRow
from camelcards.storage.tables import IS_UNFINISHED, inputs, jobs

_INPUT = select(inputs.c.content).where(inputs.c.job_key == jobs.c.key).scalar_subquery()
_IS_WANTED = and_(in_array(jobs.c.id, "job_ids"), IS_UNFINISHED, jobs.c.lease_token.is_(None))
# An UPDATE locks rows in any order, and could deadlock with a deletion. So a group is first locked
# by key. The `+ 0` keeps the planner from scanning the whole primary key to get that order.
_IN_ORDER = select(jobs.c.key).where(_IS_WANTED).order_by(jobs.c.key + 0)
_LOCKED = select(func.count()).select_from(_IN_ORDER.with_for_update(key_share=True).subquery())
_TAKE = (
    update(jobs)
    .where(_IS_WANTED)
    .values(status="running", attempts=jobs.c.attempts + 1)
    .returning(jobs.c.key, _INPUT)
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


@dataclass(frozen=True, eq=False)
class Lease:
    # Random, not a count of attempts, because SQLite gives a deleted job's key to the next one.
    token: UUID
    inputs_by_job_key: dict[int, bytes]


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
    )
    return Lease(token, dict(taken.all()))


def renew_lease(transaction: Transaction, lease: Lease, seconds: float) -> None:
    held = {"job_keys": list(lease.inputs_by_job_key), "token": lease.token}
    expiry = {"lease_expires_at": now() + timedelta(seconds=seconds)}
    transaction.connection.execute(_RENEW, held | expiry)


def lock_held_jobs(connection: Connection, lease: Lease) -> list[JobRow]:
    """The jobs that the lease still covers. None can be taken away before the commit."""
    keys = list(lease.inputs_by_job_key)
    return job_rows(connection, _LOCK_HELD, job_keys=keys, token=lease.token)


def lock_expired_jobs(connection: Connection) -> list[JobRow]:
    return lock_oldest(connection, jobs.c.status == "running", jobs.c.lease_expires_at < now())
