"""The time, always in UTC."""

from datetime import UTC, datetime, timedelta

_offset = timedelta(0)


def now() -> datetime:
    return real_now() + _offset


def real_now() -> datetime:
    """Return the time without `set_offset`, for webhooks and sessions, whose peer has a clock."""
    return datetime.now(UTC)


def set_offset(offset: timedelta) -> None:
    """Move the clock. Only the service of `camelcards.testing` does, never a route or setting."""
    global _offset
    _offset = offset
