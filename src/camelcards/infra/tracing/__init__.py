"""Traces. While tracing is off, these functions do nothing and import nothing.

A job's row and its event's carry the `traceparent`, since a message may be lost or hold many jobs.
Attributes are ids and counts only: a path, a URL or an error's text may hold a secret or a name.
"""

import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from camelcards.infra.tracing.otel import Tracer

log = logging.getLogger(__name__)

Attributes = Mapping[str, str | int]
Kind = Literal["INTERNAL", "SERVER", "CLIENT"]
# Its traceparent, and its job's id if it has one yet.
Member = tuple[str | None, object]

_tracer: "Tracer | None" = None


def start_tracing() -> None:
    """Start tracing if the OTEL_* variables ask for it. It starts a thread, so fork first."""
    global _tracer
    otel = {
        k.removeprefix("OTEL_"): v.lower()
        for k, v in os.environ.items()
        if v and k.startswith("OTEL_")
    }
    has_endpoint = otel.keys() & {"EXPORTER_OTLP_ENDPOINT", "EXPORTER_OTLP_TRACES_ENDPOINT"}
    exporter = otel.get("TRACES_EXPORTER", "otlp" if has_endpoint else "none")
    protocol = otel.get("EXPORTER_OTLP_TRACES_PROTOCOL", otel.get("EXPORTER_OTLP_PROTOCOL"))
    if exporter == "none" or otel.get("SDK_DISABLED") == "true":
        return
    # Only warnings: a platform may set these variables for every program that it runs.
    if exporter != "otlp" or protocol not in (None, "http/protobuf"):
        log.warning("Tracing is off: it supports only the exporter otlp, over http/protobuf")
        return
    try:
        from camelcards.infra.tracing.otel import Tracer

        _tracer = Tracer()
    except ImportError:
        log.warning("Tracing is off: it needs camelcards installed with the extra `otel`")
    except ValueError as error:
        log.warning("Tracing is off, because of the OTEL_* variables: %s", error)


def stop_tracing() -> None:
    """Export the spans that are left."""
    if _tracer:
        _tracer.shut_down()


def span(
    name: str, traceparent: str | None, kind: Kind, attributes: Attributes | None = None
) -> AbstractContextManager[object]:
    """Open a span under `traceparent`, or begin a trace if that is not valid."""
    return _tracer.span(name, traceparent, kind, attributes) if _tracer else nullcontext()


def group_span(name: str, members: Iterable[Member]) -> AbstractContextManager[object]:
    """Open a span in each member's trace. With several traces, one more links to them all."""
    return _tracer.group_span(name, members) if _tracer else nullcontext()


def record_wait(name: str, members: Iterable[tuple[Member, datetime]]) -> None:
    """Record a span in each member's trace, from the given time until now."""
    if _tracer:
        _tracer.record_wait(name, members)


def update_span(attributes: Attributes, *, failed: bool, name: str | None = None) -> None:
    """Add the outcome to the current span."""
    if _tracer:
        _tracer.update_span(attributes, failed, name)


def current_traceparent() -> str | None:
    return _tracer.current_traceparent() if _tracer else None


def trace_id(traceparent: str | None) -> str | None:
    return traceparent and traceparent.split("-")[1]
