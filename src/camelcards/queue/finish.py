"""Give jobs their final status, and announce them and the batches that they finish."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select, update

from camelcards.events.record import NewEvent, record
from camelcards.infra.clock import now
from camelcards.infra.database.bulk import in_array, update_rows
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import IS_UNANNOUNCED, batches, jobs
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.jobs.batches import HAS_UNFINISHED_JOBS, summarize
from camelcards.jobs.usage import count_jobs_in_usage
from camelcards.queue.fair_share import charge_measured_time
from camelcards.queue.statistics import record_durations
from camelcards.schemas.jobs import Status

_BATCHES_IN_A_STEP = 100

_DUE = select(batches.c.key).where(IS_UNANNOUNCED, ~HAS_UNFINISHED_JOBS).limit(_BATCHES_IN_A_STEP)
_DUE_AMONG = _DUE.where(in_array(batches.c.key, "keys"))
_LATEST_TRACE = (
    select(jobs.c.traceparent)
    .where(jobs.c.batch_key == batches.c.key)
    .order_by(jobs.c.key.desc())
    .limit(1)
)
# A batch that is locked is being announced by another process, or else is left to the sweeper.
_LOCK_UNANNOUNCED = (
    select(batches, _LATEST_TRACE.scalar_subquery().label("traceparent"))
    .where(IS_UNANNOUNCED, in_array(batches.c.key, "keys"))
    .with_for_update(of=batches, key_share=True, skip_locked=True)
)
_MARK_ANNOUNCED = update(batches).where(in_array(batches.c.key, "keys")).values(announced=True)


class Outcome(NamedTuple):
    """The columns that finishing a job sets."""

    status: Status
    hand_count: int | None = None
    part1: int | None = None
    part2: int | None = None
    warnings: list[str] | None = None
    error: dict[str, Any] | None = None


def finish_jobs(
    transaction: Transaction, locked_jobs: Sequence[tuple[JobRow, Outcome]]
) -> list[JobRow]:
    """Store each job's outcome and its event, and return the finished jobs."""
    finished_at, no_lease = now(), {"lease_token": None, "lease_expires_at": None}
    changes = [(job, {**end._asdict(), "finished_at": finished_at}) for job, end in locked_jobs]
    update_rows(transaction.connection, jobs, {job.key: new | no_lease for job, new in changes})
    finished = [job._replace(**new) for job, new in changes]

    count_jobs_in_usage(transaction, (job for job, _ in locked_jobs), -1)
    count_jobs_in_usage(transaction, finished, 1)
    record_durations(transaction, finished)
    charge_measured_time(transaction.connection, finished, finished_at)

    # A restricted job is a race's input, and its event would give the answers away.
    events = [_event(job) for job in finished if not job.restricted]
    record(transaction, events)
    transaction.notify(job.id for job in finished)
    for job in finished:
        # The job travels with its notification, which saves the waiting request a query. Only a
        # success is final, and a batch's jobs are seldom awaited one by one.
        if job.status == "succeeded" and not job.batch_key:
            transaction.notifications[str(job.id)] = job.document().model_dump_json()
    return finished


def _event(job: JobRow) -> NewEvent:
    return NewEvent(
        job.project_key,
        "job.succeeded" if job.status == "succeeded" else "job.failed",
        job.document(),
        job.player,
        traceparent=job.traceparent,
        job_key=job.key,
    )


def announce_batches_of(runtime: Runtime, finished: Sequence[JobRow]) -> None:
    """Announce the batches that these jobs finished. Call it after their commit.

    Two workers may finish a batch's last jobs at once, and neither sees the other's rows before it
    commits. The later one sees both afterwards. If it dies first, the sweeper announces the batch.
    """
    if keys := list({job.batch_key for job in finished if job.batch_key}):
        with runtime.database.reading() as connection:
            due = connection.scalars(_DUE_AMONG, {"keys": keys}).all()
        if due:
            runtime.transact(announce_batches, due)


def announce_some_batches(transaction: Transaction) -> int:
    """Announce some of the finished batches that nobody has announced. Return how many."""
    return announce_batches(transaction, transaction.connection.scalars(_DUE).all())


def announce_batches(transaction: Transaction, keys: Collection[int]) -> int:
    """Write `batch.finished`, once, for those of these batches that are finished."""
    connection = transaction.connection
    if not (rows := keys and connection.execute(_LOCK_UNANNOUNCED, {"keys": list(keys)}).all()):
        return 0
    # The jobs are counted under the lock, because a retry may have reopened the batch before it.
    counted = zip(rows, summarize(connection, rows), strict=True)
    events = [
        NewEvent(
            row.project_key, "batch.finished", batch, traceparent=row.traceparent, batch_key=row.key
        )
        for row, batch in counted
        if batch.finished
    ]
    connection.execute(_MARK_ANNOUNCED, {"keys": [event.batch_key for event in events]})
    record(transaction, events)
    transaction.notify(row.id for row in rows)
    return len(events)
