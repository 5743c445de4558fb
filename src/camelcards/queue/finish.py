"""Give jobs their final status, and announce them and the batches that they finish."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, bindparam, case, exists, func, select

from camelcards.events.record import NewEvent, record
from camelcards.infra.clock import now
from camelcards.infra.database.bulk import in_array, update_rows
from camelcards.infra.database.recheck import Recheck
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import IS_UNFINISHED, batches, jobs
from camelcards.infra.runtime import Transaction
from camelcards.jobs.batches import HAS_UNFINISHED_JOBS, summarize
from camelcards.jobs.usage import count_jobs_in_usage
from camelcards.queue.fair_share import charge_measured_time
from camelcards.queue.statistics import record_durations
from camelcards.schemas.jobs import Job, Status

_LATEST_TRACE = (
    select(jobs.c.traceparent)
    .where(jobs.c.batch_key == batches.c.key)
    .order_by(jobs.c.key.desc())
    .limit(1)
)
_FINISHED_BATCHES = select(batches, _LATEST_TRACE.scalar_subquery().label("traceparent")).where(
    in_array(batches.c.key, "keys"), ~HAS_UNFINISHED_JOBS
)
_IN_BATCH = jobs.c.batch_key == bindparam("batch")
_SUCCESSES = select(func.count()).where(_IN_BATCH, jobs.c.status == "succeeded").scalar_subquery()
# This is null while the batch has unfinished jobs.
_FINAL_SUCCESSES = case((~exists().where(_IN_BATCH, IS_UNFINISHED), _SUCCESSES))
_BATCH_IS_AS_SEEN = Recheck(
    _FINAL_SUCCESSES.is_not_distinct_from(bindparam("successes", type_=BigInteger))
)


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

    documents = {job.key: job.document() for job in finished}
    # A restricted job is a race's input, and its event would give the answers away.
    record(transaction, [_event(job, documents[job.key]) for job in finished if not job.restricted])
    announce_finished_batches(transaction, finished)
    transaction.notify(job.id for job in finished)
    for job in finished:
        # The job travels with its notification, which saves the waiting request a query. Only a
        # success is final, and a batch's jobs are seldom awaited one by one.
        if job.status == "succeeded" and not job.batch_key:
            transaction.notifications[str(job.id)] = documents[job.key].model_dump_json()
    return finished


def _event(job: JobRow, document: Job) -> NewEvent:
    return NewEvent(
        job.project_key,
        "job.succeeded" if job.status == "succeeded" else "job.failed",
        document,
        job.player,
        traceparent=job.traceparent,
        job_key=job.key,
    )


def announce_finished_batches(transaction: Transaction, ended: Sequence[JobRow]) -> None:
    """Write `batch.finished` for each batch whose last jobs this transaction finished or deleted.

    Two workers may finish a batch's last jobs at once, and each sees the other's as unfinished.
    The later commit finds that out, so that worker's transaction runs again and writes the event.
    """
    connection = transaction.connection
    if not (project_of := {job.batch_key: job.project_key for job in ended if job.batch_key}):
        return
    rows = connection.execute(_FINISHED_BATCHES, {"keys": list(project_of)}).all()
    summaries = zip(rows, summarize(connection, rows), strict=True)
    # A failed job may have been retried between those two reads.
    finished = [(row, batch) for row, batch in summaries if batch.finished]
    events = [
        NewEvent(
            row.project_key, "batch.finished", batch, traceparent=row.traceparent, batch_key=row.key
        )
        for row, batch in finished
    ]
    record(transaction, events)
    transaction.notify(row.id for row in rows)
    seen = {row.key: batch.counts.succeeded for row, batch in finished}
    for key in sorted(project_of, key=project_of.__getitem__):
        _BATCH_IS_AS_SEEN.at_commit(connection, project_of[key], batch=key, successes=seen.get(key))
