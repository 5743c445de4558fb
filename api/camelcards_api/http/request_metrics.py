"""Count and time requests for Prometheus."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics
from prometheus_client.multiprocess import MultiProcessCollector

from camelcards.queue.statistics import BUCKETS

# If this names a folder when prometheus_client is imported, it keeps its counters in files there.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


class RequestMetrics:
    """The `registry` reports this process's requests, or those of all that share its folder."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        self._counts = Counter(
            "camelcards_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        self._durations = Histogram(
            "camelcards_request_duration_seconds",
            "From a request's headers to its reply's, less the time spent in `wait`.",
            ["method", "route"],
            buckets=BUCKETS,
            registry=self.registry,
        )
        if SHARED_FOLDER_VARIABLE in os.environ:
            self.registry = CollectorRegistry()
            MultiProcessCollector(self.registry)  # type: ignore[no-untyped-call]

    def add(self, method: str, route: str, status: int, seconds: float) -> None:
        self._counts.labels(method, route, status).inc()
        self._durations.labels(method, route).observe(seconds)


class Stopwatch:
    """Times a request. It is paused during a long poll, which the client asked for."""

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
