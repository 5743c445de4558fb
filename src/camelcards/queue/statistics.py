"""Figures for the operator. They live in the database, so every process reports the same ones."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import inf
from typing import get_args

from sqlalchemy import ColumnElement, Connection, func, select, true

from camelcards.infra.clock import now
from camelcards.infra.database.counters import USAGE_COLUMNS, read_counters
from camelcards.infra.database.dialects import begin_snapshot
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import IS_QUEUED, IS_RUNNING, jobs, projects, usage
from camelcards.infra.runtime import Transaction
from camelcards.queue.workers import live_workers
from camelcards.schemas.jobs import Status

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, inf)
_OF_PROJECT = jobs.c.project_key == projects.c.key
# A project's oldest queued job is the first of its single jobs, or else the first of its batches'.
_FIRST_QUEUED = [
    select(jobs.c.queued_at)
    .where(IS_QUEUED, _OF_PROJECT, kind)
    .order_by(jobs.c.batch_key.nulls_first(), jobs.c.key)
    .limit(1)
    .scalar_subquery()
    for kind in (true(), jobs.c.batch_key > 0)
]
_RUNNING = select(func.count()).where(IS_RUNNING, _OF_PROJECT).scalar_subquery()
_SUMS = [func.coalesce(func.sum(usage.c[name]), 0) for name in USAGE_COLUMNS]
_PROJECTS = (
    select(projects.c.name, *_SUMS, _RUNNING, *_FIRST_QUEUED)
    .outerjoin(usage, usage.c.project_key == projects.c.key)
    .group_by(projects.c.key, projects.c.name)
    .order_by(projects.c.name)
)


@dataclass(frozen=True)
class ProjectStatistics:
    name: str
    jobs_by_status: Counter[str]
    hands: int
    stored_bytes: int
    oldest_queued_seconds: float


@dataclass(frozen=True)
class Histogram:
    counts_up_to: dict[float, float]
    total_seconds: float


@dataclass(frozen=True)
class Statistics:
    projects: list[ProjectStatistics]
    jobs_by_status: dict[str, int]
    oldest_queued_seconds: float
    waiting: Histogram
    scoring: Histogram
    retries: float
    workers: int


def _observe(counters: defaultdict[str, float], name: str, seconds: float) -> None:
    """Add to a histogram, which is kept as a counter for each bucket and one for the sum."""
    counters[f"{name}:sum"] += seconds
    counters[f"{name}:{BUCKETS[bisect_left(BUCKETS, seconds)]}"] += 1


def _histogram_of(counters: Mapping[str, float], name: str) -> Histogram:
    cumulative = accumulate(counters.get(f"{name}:{bound}", 0) for bound in BUCKETS)
    return Histogram(dict(zip(BUCKETS, cumulative, strict=True)), counters.get(f"{name}:sum", 0))


def record_durations(transaction: Transaction, finished: Sequence[JobRow]) -> None:
    for job in finished:
        assert job.started_at
        assert job.finished_at
        durations = {
            "waiting": job.started_at - job.created_at,
            "scoring": job.finished_at - job.started_at,
        }
        for name, duration in durations.items():
            _observe(transaction.counters, name, max(duration.total_seconds(), 0))


def read_project_statistics(
    connection: Connection, *where: ColumnElement[bool]
) -> list[ProjectStatistics]:
    """Return each project's figures, by name. It takes a few index lookups for each project."""
    found = []
    for name, *sums, running, single_since, batch_since in connection.execute(
        _PROJECTS.where(*where)
    ):
        unfinished, succeeded, failed, hands, stored_bytes = map(int, sums)
        counts = Counter(
            queued=unfinished - running, running=running, succeeded=succeeded, failed=failed
        )
        oldest = min(filter(None, (single_since, batch_since)), default=None)
        age = (now() - oldest).total_seconds() if oldest else 0
        found.append(ProjectStatistics(name, counts, hands, stored_bytes, age))
    return found


def read_statistics(connection: Connection) -> Statistics:
    begin_snapshot(connection)
    by_project = read_project_statistics(connection)
    totals = read_counters(connection)
    return Statistics(
        projects=by_project,
        jobs_by_status={s: sum(p.jobs_by_status[s] for p in by_project) for s in get_args(Status)},
        oldest_queued_seconds=max(each.oldest_queued_seconds for each in by_project),
        waiting=_histogram_of(totals, "waiting"),
        scoring=_histogram_of(totals, "scoring"),
        retries=totals["retries"],
        workers=len(live_workers(connection)),
    )
