"""Log to standard error, as text or JSON. A record's `extra` may name a job or a request."""

import logging
from contextvars import ContextVar
from datetime import UTC, datetime

from pythonjsonlogger.json import JsonFormatter

from camelcards.infra.settings import Settings, unknown_variable_warnings
from camelcards.infra.tracing import current_traceparent, trace_id

log = logging.getLogger(__name__)
audit_log = logging.getLogger("camelcards.audit")

_KINDS_OF_ID = ("trace", "request", "job")

current_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def _add_fields(record: logging.LogRecord) -> bool:
    time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    fields = vars(record)
    fields.update(time=time.replace("+00:00", "Z"), level=record.levelname.lower())
    fields["request_id"] = fields.get("request_id") or current_request_id.get()
    if trace := fields.pop("trace_id", None) or trace_id(current_traceparent()):
        fields["trace_id"] = trace
    return True


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        fields = vars(record)
        ids = (f"{of} {id} " for of in _KINDS_OF_ID if (id := fields.get(f"{of}_id")))
        mark = f"{record.name}: " if record.name == audit_log.name else ""
        return f"{fields['time']} {fields['level']:<7} {''.join(ids)}{mark}{record.message}"


def configure_logging(settings: Settings) -> None:
    """Set up logging, and warn of mistyped settings, since every process starts by calling this."""
    as_json = JsonFormatter(
        ["time", "level", "name", "message"],
        rename_fields={"name": "logger", "exc_info": "exception"},
    )
    handler = logging.StreamHandler()
    handler.addFilter(_add_fields)
    handler.setFormatter(as_json if settings.log_format == "json" else _TextFormatter())
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Libraries announce every request and message at the info level.
    library_level = logging.INFO if level == logging.DEBUG else max(level, logging.WARNING)
    logging.basicConfig(level=library_level, handlers=[handler], force=True)
    logging.getLogger("camelcards").setLevel(level)
    audit_log.setLevel(logging.INFO)
    logging.captureWarnings(True)
    for warning in unknown_variable_warnings():
        log.warning(warning)
