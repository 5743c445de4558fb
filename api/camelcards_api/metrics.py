"""The service's statistics in Prometheus's format."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from camelcards.jobs.statistics import Histogram, Statistics
from camelcards.webhooks.statistics import DeliveryStatistics


def render_metrics(
    statistics: Statistics, deliveries: DeliveryStatistics, requests: Mapping[str, int]
) -> bytes:
    return generate_latest(_Snapshot(statistics, deliveries, requests))


@dataclass
class _Snapshot(Collector):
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
        yield _requests(self.requests)
        yield from _deliveries(self.deliveries)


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
