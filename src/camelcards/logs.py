"""One line a log record on standard error, as text or JSON. Pass `extra={"job_id": ...}`."""

import json
import logging
from datetime import UTC, datetime

from camelcards.settings import Settings


def _fields(record: logging.LogRecord) -> dict[str, str]:
    time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    fields = {
        "time": time.replace("+00:00", "Z"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": record.getMessage(),
    }
    if job_id := getattr(record, "job_id", None):
        fields["job_id"] = str(job_id)
    return fields


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        job = f"job {fields['job_id']} " if "job_id" in fields else ""
        line = f"{fields['time']} {fields['level']:<7} {job}{fields['message']}"
        return f"{line}\n{self.formatException(record.exc_info)}" if record.exc_info else line


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return json.dumps(fields)


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if settings.log_format == "json" else _TextFormatter())
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Libraries announce every request and message at the info level.
    library_level = logging.INFO if level == logging.DEBUG else max(level, logging.WARNING)
    logging.basicConfig(level=library_level, handlers=[handler], force=True)
    logging.getLogger("camelcards").setLevel(level)
    logging.captureWarnings(True)
