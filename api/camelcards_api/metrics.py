"""The service's statistics in Prometheus's format, and the request counts among them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from anyio import to_thread
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from camelcards.errors import DatabaseUnavailable
from camelcards.jobs.statistics import Histogram, ProjectStatistics, Statistics
from camelcards.runtime import Runtime, Transaction
from camelcards.webhooks.statistics import DeliveryStatistics

_PREFIX = "request "
_SECONDS_BETWEEN_WRITES = 5


class RequestCounts:
    """Counts by route and status. Buffered, because a commit costs more than most requests."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._reported: Counter[str] = Counter()
        self._unsaved: Counter[str] = Counter()

    def add(self, method: str, route: str, status: int) -> None:
        self._unsaved[f"{method} {route} {status}"] += 1

    async def save_periodically(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_WRITES)
            await self.save()

    async def save(self) -> None:
        counts, self._unsaved = self._unsaved, Counter()
        with suppress(DatabaseUnavailable):
            if counts:
                await to_thread.run_sync(self._runtime.transact, _add_counts, counts)
            return
        self._unsaved += counts

    def totals(self, counters: Mapping[str, float]) -> Counter[str]:
        """The stored counts and this process's unsaved ones, by "METHOD ROUTE STATUS"."""
        stored = {
            name.removeprefix(_PREFIX): int(count)
            for name, count in counters.items()
            if name.startswith(_PREFIX)
        }
        # Counts that are being saved are in neither, and Prometheus takes any fall for a reset.
        self._reported |= Counter(stored) + self._unsaved
        return self._reported


def _add_counts(transaction: Transaction, counts: Counter[str]) -> None:
    transaction.counters.update({_PREFIX + name: count for name, count in counts.items()})


def render_metrics(
    statistics: Statistics, deliveries: DeliveryStatistics, requests: Mapping[str, int]
) -> bytes:
    return generate_latest(_MetricsCollector(statistics, deliveries, requests))


@dataclass
class _MetricsCollector(Collector):
    statistics: Statistics
    deliveries: DeliveryStatistics
    requests: Mapping[str, int]

    def collect(self) -> Iterator[Metric]:
        figures = self.statistics
        jobs = GaugeMetricFamily("camelcards_jobs", "Stored jobs by status.", labels=["status"])
        for status, count in figures.jobs_by_status.items():
            jobs.add_metric([status], count)
        yield jobs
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
        yield CounterMetricFamily(
            "camelcards_jobs_republished",
            "Jobs sent again after losing a message.",
            figures.republished,
        )
        yield from _projects(figures.projects)
        yield _requests(self.requests)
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


def _requests(counts: Mapping[str, int]) -> Metric:
    labels = ["method", "route", "status"]
    requests = CounterMetricFamily("camelcards_requests", "Requests answered.", labels=labels)
    for name, count in sorted(counts.items()):
        requests.add_metric(name.split(), count)
    return requests


def _histogram(name: str, meaning: str, histogram: Histogram) -> Metric:
    to_text: Callable[[float], str] = floatToGoString
    buckets = [(to_text(bound), count) for bound, count in histogram.counts_up_to.items()]
    return HistogramMetricFamily(name, meaning, buckets, histogram.total_seconds)
