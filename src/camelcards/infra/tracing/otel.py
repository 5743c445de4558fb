"""Make spans with the OpenTelemetry SDK, and export them over OTLP."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from importlib.metadata import version
from typing import Any

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Link, Span, SpanKind, StatusCode, get_current_span, use_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from camelcards.infra.tracing import Attributes, Kind, Member

_PROPAGATOR = TraceContextTextMapPropagator()


class Tracer:
    def __init__(self) -> None:
        defaults = Resource(
            {"service.name": "camelcards", "service.version": version("camelcards")}
        )
        resource = Resource.create().merge(defaults).merge(OTELResourceDetector().detect())
        # Not made the global provider, through which libraries would add spans of their own.
        self._provider = TracerProvider(resource=resource)
        # The SDK refuses a queue that is smaller than its own default for a batch, which is 512.
        if 0 < (queue_size := int(os.environ.get("OTEL_BSP_MAX_QUEUE_SIZE") or 0)) < 512:
            os.environ.setdefault("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", str(queue_size))
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("camelcards")

    def shut_down(self) -> None:
        self._provider.shutdown()

    @contextmanager
    def span(
        self,
        name: str,
        traceparent: str | None,
        kind: Kind = "INTERNAL",
        attributes: Any = None,
        links: Sequence[Link] = (),
    ) -> Iterator[Span]:
        span = self._tracer.start_span(
            name, _context(traceparent), SpanKind[kind], attributes, links
        )
        # The SDK would record an error's text and traceback.
        with use_span(span, True, record_exception=False, set_status_on_exception=False):
            try:
                yield span
            except Exception as error:
                self.update_span({"error.type": type(error).__name__}, True, None)
                raise

    @contextmanager
    def group_span(self, name: str, members: Iterable[Member]) -> Iterator[None]:
        by_trace = _attributes_by_traceparent(members)
        with ExitStack() as running:
            spans = [
                running.enter_context(self.span(name, traceparent, attributes=attributes))
                for traceparent, attributes in by_trace.items()
            ]
            if len(spans) > 1:
                links = [Link(each.get_span_context()) for each in spans]
                group = running.enter_context(self.span(f"{name} group", None, links=links))
                for each in spans:
                    each.add_link(group.get_span_context())
            yield

    def record_wait(self, name: str, members: Iterable[tuple[Member, datetime]]) -> None:
        since = dict(members)
        starts = {traceparent: time for (traceparent, _), time in since.items()}
        for traceparent, attributes in _attributes_by_traceparent(since).items():
            start = int(starts[traceparent].timestamp() * 1e9)
            context = _context(traceparent)
            self._tracer.start_span(name, context, attributes=attributes, start_time=start).end()

    def update_span(self, attributes: Attributes, failed: bool, name: str | None) -> None:
        span = get_current_span()
        span.set_attributes(attributes)
        if name:
            span.update_name(name)
        if failed:
            span.set_status(StatusCode.ERROR)

    def current_traceparent(self) -> str | None:
        headers: dict[str, str] = {}
        _PROPAGATOR.inject(headers)
        return headers.get("traceparent")


def _context(traceparent: str | None) -> Context:
    return _PROPAGATOR.extract({"traceparent": traceparent or ""}, Context())


def _attributes_by_traceparent(members: Iterable[Member]) -> dict[str | None, dict[str, list[str]]]:
    """Group the members' attributes by traceparent, which the jobs of one batch share."""
    job_ids: defaultdict[str | None, list[str]] = defaultdict(list)
    for traceparent, job_id in members:
        job_ids[traceparent] += [str(job_id)] if job_id else []
    return {key: {"camelcards.job.ids": ids} if ids else {} for key, ids in job_ids.items()}
