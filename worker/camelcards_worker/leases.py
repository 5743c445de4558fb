"""A worker's right to finish a job. It lapses unless the worker keeps renewing it."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from sqlalchemy import Connection, and_, bindparam, func, select, update

from camelcards.clock import now
from camelcards.errors import DatabaseAway
from camelcards.jobs.queries import JOBS, job_rows
from camelcards.runtime import Runtime
from camelcards.storage.rows import JobRow
from camelcards.storage.sets import among
from camelcards.storage.tables import IS_UNFINISHED, inputs, jobs

_RENEWALS_IN_A_LEASE = 5

_INPUT = select(inputs.c.content).where(inputs.c.job_key == jobs.c.key).scalar_subquery()
_IS_WANTED = and_(among(jobs.c.id, "job_ids"), IS_UNFINISHED, jobs.c.lease_token.is_(None))
# An UPDATE locks in any order, and could deadlock with a deletion. So a group is locked first, by
# key. The sum keeps the planner from walking the whole table in that order.
_IN_ORDER = select(jobs.c.key).where(_IS_WANTED).order_by(jobs.c.key + 0)
_LOCKED = select(func.count()).select_from(_IN_ORDER.with_for_update(key_share=True).subquery())
_TAKE = (
    update(jobs)
    .where(_IS_WANTED)
    .values(status="running", attempts=jobs.c.attempts + 1)
    .returning(jobs.c.key, _INPUT)
)
# When a worker dies with a group, nobody knows which job killed it. So a group takes only jobs
# never tried and charges them nothing. They come back one to a message, and then each pays.
_TAKE_ALONE = _TAKE.values(attempts_left=jobs.c.attempts_left - 1)
_TAKE_GROUP = _TAKE.where(jobs.c.attempts == 0, _LOCKED.scalar_subquery() > 0)
_IS_HELD = and_(among(jobs.c.key, "job_keys"), jobs.c.lease_token == bindparam("token"))
_LOCK_HELD = JOBS.where(_IS_HELD).order_by(jobs.c.key).with_for_update(of=jobs, key_share=True)
# A locked row is being finished or deleted, and needs no renewal.
_RENEWABLE = select(jobs.c.key).where(_IS_HELD).with_for_update(key_share=True, skip_locked=True)
_RENEW = update(jobs).where(jobs.c.key.in_(_RENEWABLE))


@dataclass(frozen=True, eq=False)
class Lease:
    # Random, not a count of attempts: SQLite gives a deleted job's key to the next one.
    token: UUID
    inputs_by_job_key: dict[int, bytes]


def take_lease(runtime: Runtime, job_ids: Sequence[UUID]) -> Lease:
    """On those of the jobs that are queued. A repeated message finds none."""
    token = uuid4()
    with runtime.database.writing() as connection:
        taken = connection.execute(
            _TAKE_ALONE if len(job_ids) == 1 else _TAKE_GROUP,
            {
                "job_ids": job_ids,
                "lease_token": token,
                "lease_expires_at": _expiry(runtime),
                "started_at": now(),
            },
        ).all()
        return Lease(token, dict(taken))


def lock_held_jobs(connection: Connection, lease: Lease) -> list[JobRow]:
    """The jobs that the lease still covers. None can be taken away before the commit."""
    keys = list(lease.inputs_by_job_key)
    return job_rows(connection, _LOCK_HELD, job_keys=keys, token=lease.token)


class Heartbeat:
    """One thread a process renews its leases, so that a slow job is not taken for a dead one."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._leases: set[Lease] = set()
        self._thread: threading.Thread | None = None

    @contextmanager
    def renewing(self, lease: Lease) -> Iterator[None]:
        # Started on first use, so that it is in the pool's child and not in its parent.
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
            self._thread.start()
        self._leases.add(lease)
        try:
            yield
        finally:
            self._leases.remove(lease)

    def _beat(self) -> None:
        while True:
            time.sleep(self._runtime.settings.lease_seconds / _RENEWALS_IN_A_LEASE)
            for lease in self._leases.copy():
                held = {"job_keys": list(lease.inputs_by_job_key), "token": lease.token}
                with suppress(DatabaseAway), self._runtime.database.writing() as connection:
                    connection.execute(_RENEW, held | {"lease_expires_at": _expiry(self._runtime)})


def _expiry(runtime: Runtime) -> datetime:
    return now() + timedelta(seconds=runtime.settings.lease_seconds)
