"""A worker's right to finish a job. It lapses unless the worker keeps renewing it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from sqlalchemy import bindparam, select, update

from camelcards.errors import DatabaseAway
from camelcards.jobs.service import Service
from camelcards.storage.columns import AnyRow, now
from camelcards.storage.tables import inputs, jobs

_RENEWALS_IN_A_LEASE = 5

_CLAIM = (
    update(jobs)
    .where(
        jobs.c.id.in_(bindparam("job_ids", expanding=True)),
        # This is "queued", in words that no index can serve. The planner would otherwise walk the
        # whole backlog whenever its statistics date from a quiet time.
        jobs.c.lease_token.is_(None),
        jobs.c.status.not_in(("succeeded", "failed")),
    )
    .values(status="running", attempts=jobs.c.attempts + 1)
    .returning(jobs.c.key, jobs.c.id, jobs.c.created_at)
)
# When a worker dies with a group, nobody knows which job killed it. So a group takes only jobs
# never tried and charges them nothing. They come back one to a message, and then each pays.
_CLAIM_ALONE = _CLAIM.values(attempts_left=jobs.c.attempts_left - 1)
_CLAIM_GROUP = _CLAIM.where(jobs.c.attempts == 0)
_INPUTS = select(inputs).where(inputs.c.job_key.in_(bindparam("job_keys", expanding=True)))


@dataclass(frozen=True)
class Lease:
    # Random, not a count of attempts: SQLite gives a deleted job's key to the next one.
    token: UUID
    started_at: datetime
    jobs: Sequence[AnyRow]
    inputs_by_job_key: dict[int, bytes]


def claim(service: Service, job_ids: Sequence[UUID]) -> Lease:
    """Take those of the jobs that are queued. A repeated message finds none."""
    token = uuid4()
    with service.database.writing() as connection:
        started_at = now()
        claimed = connection.execute(
            _CLAIM_ALONE if len(job_ids) == 1 else _CLAIM_GROUP,
            {
                "job_ids": job_ids,
                "lease_token": token,
                "lease_expires_at": _expiry(service),
                "started_at": started_at,
            },
        ).all()
        found = connection.execute(_INPUTS, {"job_keys": [job.key for job in claimed]})
        return Lease(token, started_at, claimed, {row.job_key: row.content for row in found})


@contextmanager
def kept_alive(service: Service, lease: Lease) -> Iterator[None]:
    """Renew the lease from a thread, so that a slow job is not taken for a dead one."""
    done = threading.Event()

    def renew_until_done() -> None:
        while not done.wait(service.settings.lease_seconds / _RENEWALS_IN_A_LEASE):
            with suppress(DatabaseAway):
                _renew(service, lease)

    threading.Thread(target=renew_until_done, name="lease", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _renew(service: Service, lease: Lease) -> None:
    # A locked row is being finished or deleted, and needs no renewal.
    held = (
        select(jobs.c.key)
        .where(jobs.c.key.in_(lease.inputs_by_job_key), jobs.c.lease_token == lease.token)
        .with_for_update(key_share=True, skip_locked=True)
    )
    with service.database.writing() as connection:
        connection.execute(
            update(jobs).where(jobs.c.key.in_(held)).values(lease_expires_at=_expiry(service))
        )


def _expiry(service: Service) -> datetime:
    return now() + timedelta(seconds=service.settings.lease_seconds)
