"""Present the service's stored statistics as Prometheus metrics."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from camelcards.infra.runtime import Runtime
from camelcards.queue.statistics import Histogram, ProjectStatistics, read_statistics
from camelcards.service.failing_duties import Duty, read_failing_duties
from camelcards.webhooks.statistics import DeliveryStatistics, read_delivery_statistics


@dataclass
class ServiceMetrics(Collector):
    """Collecting these asks the database and the broker, so it must be done in a thread."""

    runtime: Runtime

    def collect(self) -> Iterator[Metric]:
        database, broker = self.runtime.database, self.runtime.broker
        with database.reading() as connection:
            figures = read_statistics(connection)
            deliveries = read_delivery_statistics(connection)
            failing_duties = read_failing_duties(connection)
        jobs = GaugeMetricFamily("camelcards_jobs", "Stored jobs by status.", labels=["status"])
        for status, count in figures.jobs_by_status.items():
            jobs.add_metric([status], count)
        yield jobs
        yield GaugeMetricFamily("camelcards_broker_up", "1 if it answers.", broker.is_up())
        yield GaugeMetricFamily(
            "camelcards_database_writable",
            "0 from a write of this process that failed, until a trial write succeeds.",
            not database.last_write_failed,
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
            failing.add_metric([duty], duty in failing_duties)
        yield failing
        yield from _projects(figures.projects)
        yield from _deliveries(deliveries)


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


def _histogram(name: str, meaning: str, histogram: Histogram) -> Metric:
    to_text: Callable[[float], str] = floatToGoString
    buckets = [(to_text(bound), count) for bound, count in histogram.counts_up_to.items()]
    return HistogramMetricFamily(name, meaning, buckets, histogram.total_seconds)
