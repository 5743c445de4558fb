"""Figures for the operator. They live in the database, so every process reports the same ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import inf

from sqlalchemy import Connection, case, func, select

from camelcards.clock import now
from camelcards.runtime import Runtime, Transaction
from camelcards.storage.counters import read_counters
from camelcards.storage.dialects import begin_snapshot
from camelcards.storage.rows import JobRow
from camelcards.storage.tables import QUEUED_ALONE, QUEUED_IN_A_BATCH, job_counts, jobs

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, inf)
_QUEUED_SINCE = case((jobs.c.attempts == 0, jobs.c.created_at), else_=jobs.c.published_at)
# Of the job at the head of each queue.
_OLDEST_QUEUED = select(
    *(
        select(_QUEUED_SINCE).where(queued).order_by(jobs.c.published_at).limit(1).scalar_subquery()
        for queued in (QUEUED_ALONE, QUEUED_IN_A_BATCH)
    )
)


@dataclass(frozen=True)
class Histogram:
    counts_up_to: dict[float, float]
    total_seconds: float


@dataclass(frozen=True)
class Statistics:
    jobs_by_status: dict[str, int]
    oldest_queued_seconds: float
    waiting: Histogram
    scoring: Histogram
    retries: float
    republished: float
    counters: Mapping[str, float]


def count_finished(transaction: Transaction, finished: Sequence[JobRow]) -> None:
    amounts = transaction.counters
    for job in finished:
        transaction.job_counts["unfinished"] -= 1
        transaction.job_counts[job.status] += 1
        assert job.started_at
        assert job.finished_at
        durations = {
            "waiting": job.started_at - job.created_at,
            "scoring": job.finished_at - job.started_at,
        }
        for name, duration in durations.items():
            seconds = max(duration.total_seconds(), 0)
            amounts[f"{name}:sum"] += seconds
            amounts[f"{name}:{next(bound for bound in _BUCKETS if seconds <= bound)}"] += 1


def read_statistics(connection: Connection) -> Statistics:
    begin_snapshot(connection)
    counts = read_counters(connection, job_counts)
    running = connection.execute(
        select(func.count()).where(jobs.c.status == "running")
    ).scalar_one()
    by_status = {"queued": int(counts["unfinished"]) - running, "running": running}
    by_status |= {status: int(counts[status]) for status in ("succeeded", "failed")}
    oldest = min(filter(None, connection.execute(_OLDEST_QUEUED).one()), default=None)
    totals = read_counters(connection)

    def histogram(name: str) -> Histogram:
        cumulative = accumulate(totals[f"{name}:{bound}"] for bound in _BUCKETS)
        return Histogram(dict(zip(_BUCKETS, cumulative, strict=True)), totals[f"{name}:sum"])

    return Statistics(
        jobs_by_status=by_status,
        oldest_queued_seconds=(now() - oldest).total_seconds() if oldest else 0,
        waiting=histogram("waiting"),
        scoring=histogram("scoring"),
        retries=totals["retries"],
        republished=totals["republished"],
        counters=totals,
    )


def require_database(runtime: Runtime) -> None:
    """A full or read-only database still reads, so after a failed write, also try a write."""
    database = runtime.database
    with database.reading() as connection:
        connection.execute(select(jobs.c.key).limit(1))
    if database.last_write_failed:
        runtime.transact(lambda transaction: transaction.counters.update(trial_writes=1))
        database.last_write_failed = False
