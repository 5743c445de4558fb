"""Figures for the operator. They live in the database, so every process reports the same ones."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate
from math import inf
from typing import get_args

from sqlalchemy import Connection, case, func, select

from camelcards.resources.jobs import Status
from camelcards.storage.columns import now
from camelcards.storage.dialects import add_to_tallies
from camelcards.storage.tables import jobs, tallies

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, inf)
_SHARDS = 64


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


def record_finished(connection: Connection, waits: Sequence[timedelta], scoring: timedelta) -> None:
    amounts: defaultdict[str, float] = defaultdict(float)
    for wait in waits:
        for name, duration in (("waiting", wait), ("scoring", scoring)):
            seconds = max(duration.total_seconds(), 0)
            amounts[f"{name}:sum"] += seconds
            amounts[f"{name}:{next(bound for bound in _BUCKETS if seconds <= bound)}"] += 1
    tally(connection, amounts)


def tally(connection: Connection, amounts: Mapping[str, float]) -> None:
    shard = os.getpid() % _SHARDS
    # Sorted, so that two transactions cannot each hold a row that the other needs.
    rows = [{"name": name, "shard": shard, "value": amounts[name]} for name in sorted(amounts)]
    add_to_tallies(connection, rows)


def read_statistics(connection: Connection) -> Statistics:
    by_status = select(jobs.c.status, func.count()).group_by(jobs.c.status)
    counts = Counter(dict(connection.execute(by_status).all()))
    queued_since = case((jobs.c.attempts == 0, jobs.c.created_at), else_=jobs.c.published_at)
    oldest = connection.scalar(select(func.min(queued_since)).where(jobs.c.status == "queued"))
    sums = select(tallies.c.name, func.sum(tallies.c.value)).group_by(tallies.c.name)
    totals = defaultdict(float, dict(connection.execute(sums).all()))

    def histogram(name: str) -> Histogram:
        cumulative = accumulate(totals[f"{name}:{bound}"] for bound in _BUCKETS)
        return Histogram(dict(zip(_BUCKETS, cumulative, strict=True)), totals[f"{name}:sum"])

    return Statistics(
        jobs_by_status={status: counts[status] for status in get_args(Status)},
        oldest_queued_seconds=(now() - oldest).total_seconds() if oldest else 0,
        waiting=histogram("waiting"),
        scoring=histogram("scoring"),
        retries=totals["retries"],
        republished=totals["republished"],
    )
