"""A lease is a worker's right to finish some jobs. It expires unless the worker renews it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from uuid import UUID, uuid4

from sqlalchemy import Connection, Executable, String, and_, bindparam, column, select, text, update

from camelcards.infra.clock import now
from camelcards.infra.database.bulk import in_array
from camelcards.infra.database.dialects import SKIP_FLUSH
from camelcards.infra.database.rows import JOB_COLUMNS, JobRow
from camelcards.infra.database.schema_guard import IS_OWN_SCHEMA
from camelcards.infra.database.tables import inputs, jobs
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.jobs.queries import JOBS, job_rows
from camelcards.queue.fair_share import charge_estimate, charge_measured_time, next_jobs_sql

# These are enough to spread the cost of a message and a commit, and little enough to hold a worker
# for less than a tenth of a second.
MAX_JOBS_IN_A_LEASE = 25
_MAX_BYTES_IN_A_LEASE = 256 * 1024

_IS_HELD = and_(in_array(jobs.c.key, "keys"), jobs.c.lease_token == bindparam("token"))
_INPUTS = select(inputs.c.job_key, inputs.c.content).where(in_array(inputs.c.job_key, "keys"))
# Deletions lock jobs in the order of their keys too, so the two cannot deadlock.
_LOCK_HELD = JOBS.where(_IS_HELD).order_by(jobs.c.key).with_for_update(of=jobs, key_share=True)
# A job that is locked is being finished or deleted, and needs no renewal.
_UNLOCKED = select(jobs.c.key).where(_IS_HELD).with_for_update(key_share=True, skip_locked=True)
_RENEW = update(jobs).where(jobs.c.key.in_(_UNLOCKED))
_RELEASE = _RENEW.values(
    status="queued", lease_token=None, lease_expires_at=None, attempts=jobs.c.attempts - 1
)


@dataclass(frozen=True, eq=False)
class Lease:
    # The token is random and not a count, because SQLite gives a deleted job's key to the next one.
    token: UUID
    jobs: dict[int, JobRow]
    # A full lease suggests that more jobs are queued.
    is_full: bool = False


def take_lease(runtime: Runtime, skipped_boards: Collection[str] = ()) -> Lease:
    """Lease the next jobs, if any are queued. This waits for no other worker."""
    token, started_at = uuid4(), now()
    parameters = {
        "lease_token": token,
        "started_at": started_at,
        "lease_expires_at": started_at + timedelta(seconds=runtime.settings.lease_seconds),
        "skipped_boards": list(skipped_boards),
    }
    with runtime.database.autocommitting() as connection:
        rows = connection.execute(_lease_statement(connection.dialect.name), parameters).all()
        turns: defaultdict[tuple[float, int], list[JobRow]] = defaultdict(list)
        for row in rows:
            job = JobRow(**dict(zip(JOB_COLUMNS, row, strict=False)))
            turns[row.clock, job.project_key].append(job)
        for (clock, _), leased in sorted(turns.items()):
            charge_estimate(connection, clock, leased)
    is_full = len(rows) == MAX_JOBS_IN_A_LEASE or any(row.seen > len(rows) for row in rows)
    return Lease(token, {job.key: job for each in turns.values() for job in each}, is_full)


@cache
def _lease_statement(dialect: str) -> Executable:
    # When a worker dies, nobody knows which of its jobs killed it. So a job that has been tried
    # before is leased alone. The commit is not flushed to disk: if a crash loses the lease, the
    # worker's results are refused, and the jobs are still queued.
    statement = f"""
    WITH RECURSIVE {next_jobs_sql(dialect, MAX_JOBS_IN_A_LEASE)},
    running_totals AS (
        SELECT key, count(*) OVER so_far AS n, sum(input_size) OVER so_far AS bytes,
            max(attempts) OVER so_far AS attempts
        FROM next_jobs WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)
    )
    UPDATE jobs SET status = 'running', attempts = attempts + 1, started_at = :started_at,
        lease_token = :lease_token, lease_expires_at = :lease_expires_at
    WHERE {IS_OWN_SCHEMA} AND key IN (
        SELECT key FROM running_totals
        WHERE n = 1 OR (bytes <= {_MAX_BYTES_IN_A_LEASE} AND attempts = 0)
    )
    RETURNING {", ".join(JOB_COLUMNS)},
        (SELECT clock FROM next_jobs WHERE next_jobs.key = jobs.key) AS clock,
        (SELECT count(*) FROM next_jobs) AS seen, {SKIP_FLUSH} AS flush
    """
    lease = jobs.c["lease_token", "started_at", "lease_expires_at"]
    return (
        text(statement)
        .bindparams(*(bindparam(each.name, type_=each.type) for each in lease))
        .bindparams(bindparam("skipped_boards", type_=String, expanding=True))
        .columns(*jobs.c[JOB_COLUMNS], *map(column, ("clock", "seen", "flush")))
    )


def read_inputs(runtime: Runtime, lease: Lease) -> dict[int, bytes]:
    """Return the inputs by job key. A job that has been deleted meanwhile has none."""
    with runtime.database.reading() as connection:
        return dict(connection.execute(_INPUTS, {"keys": list(lease.jobs)}).all())


def renew_lease(transaction: Transaction, lease: Lease, seconds: float) -> None:
    held = {"keys": list(lease.jobs), "token": lease.token}
    expiry = {"lease_expires_at": now() + timedelta(seconds=seconds)}
    transaction.connection.execute(_RENEW, held | expiry)


def lock_held_jobs(connection: Connection, lease: Lease, keys: Collection[int]) -> list[JobRow]:
    """Lock those of the jobs that the lease still covers, so that none is taken away."""
    return job_rows(connection, _LOCK_HELD, keys=list(keys), token=lease.token)


def release_jobs(transaction: Transaction, lease: Lease, keys: Collection[int]) -> None:
    """Undo the lease on these jobs. They keep their place in the order, and lose no attempt."""
    transaction.connection.execute(_RELEASE, {"keys": list(keys), "token": lease.token})
    charge_measured_time(transaction.connection, [lease.jobs[key] for key in keys], now())
    transaction.workers_to_wake = 1
