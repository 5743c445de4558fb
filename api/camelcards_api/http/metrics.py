"""The service's statistics in Prometheus's format, and the request counts among them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import get_args

from anyio import to_thread
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.queue.statistics import (
    Histogram,
    ProjectStatistics,
    Statistics,
    histogram_of,
    observe,
    require_database,
)
from camelcards.service.failing_duties import Duty
from camelcards.webhooks.statistics import DeliveryStatistics

# The names of counters are "request METHOD ROUTE STATUS" and "duration METHOD ROUTE:BUCKET".
_COUNT, _DURATION = "request ", "duration "
_SECONDS_BETWEEN_WRITES = 5


class Stopwatch:
    """Times a request."""

    def __init__(self) -> None:
        self._started_at = time.monotonic()

    def seconds(self) -> float:
        return time.monotonic() - self._started_at

    @contextmanager
    def paused(self) -> Iterator[None]:
        seconds = self.seconds()
        try:
            yield
        finally:
            self._started_at = time.monotonic() - seconds


current_stopwatch: ContextVar[Stopwatch] = ContextVar("stopwatch", default=Stopwatch())  # noqa: B039


class RequestCounts:
    """Counts and durations by route. Buffered, because a commit costs more than most requests."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._reported: dict[str, float] = {}
        self._unsaved: defaultdict[str, float] = defaultdict(float)

    def add(self, method: str, route: str, status: int, seconds: float) -> None:
        self._unsaved[f"{_COUNT}{method} {route} {status}"] += 1
        observe(self._unsaved, f"{_DURATION}{method} {route}", seconds)

    async def save_periodically(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_WRITES)
            await self.save()
            # So that `camelcards_database_writable` recovers, although /metrics never writes.
            if self._runtime.database.last_write_failed:
                with suppress(DatabaseUnavailable):
                    await to_thread.run_sync(require_database, self._runtime)

    async def save(self) -> None:
        counts, self._unsaved = self._unsaved, defaultdict(float)
        try:
            if counts:
                await to_thread.run_sync(self._runtime.transact, _add_counts, counts)
        except DatabaseUnavailable:
            for name, amount in counts.items():
                self._unsaved[name] += amount

    def totals(self, stored: Mapping[str, float]) -> Mapping[str, float]:
        """The stored counters, with this process's unsaved amounts added."""
        for name in stored.keys() | self._unsaved.keys():
            total = stored.get(name, 0) + self._unsaved.get(name, 0)
            # Amounts that are being saved are in neither, and Prometheus takes a fall for a reset.
            self._reported[name] = max(total, self._reported.get(name, 0))
        return self._reported


def _add_counts(transaction: Transaction, counts: Mapping[str, float]) -> None:
    transaction.counters.update(counts)


@dataclass
class Metrics(Collector):
    statistics: Statistics
    deliveries: DeliveryStatistics
    requests: Mapping[str, float]
    failing_duties: Mapping[str, str]
    broker_is_up: bool
    database_is_writable: bool

    def collect(self) -> Iterator[Metric]:
        figures = self.statistics
        jobs = GaugeMetricFamily("camelcards_jobs", "Stored jobs by status.", labels=["status"])
        for status, count in figures.jobs_by_status.items():
            jobs.add_metric([status], count)
        yield jobs
        yield GaugeMetricFamily("camelcards_broker_up", "1 if it answers.", self.broker_is_up)
        yield GaugeMetricFamily(
            "camelcards_database_writable",
            "0 from a write of this process that failed, until a trial write succeeds.",
            self.database_is_writable,
        )
        yield GaugeMetricFamily(
            "camelcards_workers", "Workers with a heartbeat within the last lease.", figures.workers
        )
        yield GaugeMetricFamily(
            "camelcards_oldest_queued_job_age_seconds",
            "How long ago the oldest queued job was accepted or queued again; 0 if there is none.",
            figures.oldest_queued_seconds,
        )
        yield _histogram(
            "camelcards_job_waiting_seconds",
            "From accepting a job to the start of the attempt that finished it.",
            figures.waiting,
        )
        yield _histogram(
            "camelcards_job_scoring_seconds",
            "From the start of a job's last attempt to having written its hands.",
            figures.scoring,
        )
        yield CounterMetricFamily(
            "camelcards_job_retries", "Jobs queued again after losing a worker.", figures.retries
        )
        failing = GaugeMetricFamily(
            "camelcards_duty_failing",
            "1 for a duty of the sweeper that keeps failing.",
            labels=["duty"],
        )
        for duty in get_args(Duty):
            failing.add_metric([duty], duty in self.failing_duties)
        yield failing
        yield from _projects(figures.projects)
        yield from _requests(self.requests)
        yield from _deliveries(self.deliveries)


def _projects(projects: Iterable[ProjectStatistics]) -> list[Metric]:
    jobs = GaugeMetricFamily(
        "camelcards_project_jobs",
        "Stored jobs by project and status.",
        labels=["project", "status"],
    )
    size = GaugeMetricFamily(
        "camelcards_project_stored_bytes", "The size of a project's inputs.", labels=["project"]
    )
    age = GaugeMetricFamily(
        "camelcards_project_oldest_queued_job_age_seconds",
        "How long a project's oldest queued job has waited; 0 if there is none.",
        labels=["project"],
    )
    for project in projects:
        for status, count in project.jobs_by_status.items():
            jobs.add_metric([project.name, status], count)
        size.add_metric([project.name], project.stored_bytes)
        age.add_metric([project.name], project.oldest_queued_seconds)
    return [jobs, size, age]


def _deliveries(figures: DeliveryStatistics) -> Iterator[Metric]:
    attempts = CounterMetricFamily(
        "camelcards_webhook_delivery_attempts", "Requests to receivers.", labels=["outcome"]
    )
    for outcome, count in figures.attempts_by_outcome.items():
        attempts.add_metric([outcome], count)
    yield attempts
    yield GaugeMetricFamily(
        "camelcards_webhook_deliveries_pending", "Owed to enabled webhooks.", figures.pending
    )
    yield GaugeMetricFamily(
        "camelcards_oldest_pending_delivery_age_seconds",
        "How long ago the oldest of those was planned or retried on request; 0 if there is none.",
        figures.oldest_pending_seconds,
    )


def _requests(counters: Mapping[str, float]) -> list[Metric]:
    counts = CounterMetricFamily(
        "camelcards_requests", "Requests answered.", labels=["method", "route", "status"]
    )
    durations = HistogramMetricFamily(
        "camelcards_request_duration_seconds",
        "From a request's headers to its reply's, less the time spent in `wait`.",
        labels=["method", "route"],
    )
    for name, amount in sorted(counters.items()):
        if name.startswith(_COUNT):
            counts.add_metric(name.split()[1:], amount)
        elif name.startswith(_DURATION) and name.endswith(":sum"):
            series = name.removesuffix(":sum")
            durations.add_metric(
                series.split()[1:], _buckets(histogram_of(counters, series)), amount
            )
    return [counts, durations]


def _histogram(name: str, meaning: str, histogram: Histogram) -> Metric:
    return HistogramMetricFamily(name, meaning, _buckets(histogram), histogram.total_seconds)


def _buckets(histogram: Histogram) -> list[tuple[str, float]]:
    to_text: Callable[[float], str] = floatToGoString
    return [(to_text(bound), count) for bound, count in histogram.counts_up_to.items()]
