"""The time, always in UTC."""

from datetime import UTC, datetime, timedelta

_offset = timedelta(0)


def now() -> datetime:
    return real_now() + _offset


def real_now() -> datetime:
    """Never moved by `set_offset`: for webhooks and sessions, whose other end has its own clock."""
    return datetime.now(UTC)


def set_offset(offset: timedelta) -> None:
    """Only for the service of `camelcards.testing`. No route, setting or command calls this."""
    global _offset
    _offset = offset
