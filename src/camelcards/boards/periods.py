"""The days, weeks or months of a board that resets, from midnight to midnight in its time zone."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from camelcards.boards.places import to_microseconds
from camelcards.schemas.boards import Board, Period, Reset
from camelcards.storage.rows import BoardRow


def period_at(board: BoardRow | Board, moment: datetime) -> Period | None:
    if board.reset is None or board.time_zone is None:
        return None
    zone = ZoneInfo(board.time_zone)
    days = _first_days(board.reset, moment.astimezone(zone).date())
    # Where the clocks skip midnight, this gives the moment at which they jump.
    starts_at, ends_at = (datetime.combine(day, time(), zone).astimezone(UTC) for day in days)
    return Period(starts_at=starts_at, ends_at=ends_at)


def period_key(period: Period | None) -> int:
    return to_microseconds(period.starts_at) if period else 0


def _first_days(reset: Reset, day: date) -> tuple[date, date]:
    """Of the period that holds this day, and of the next."""
    match reset:
        case "daily":
            return day, day + timedelta(days=1)
        case "weekly":
            monday = day - timedelta(days=day.weekday())
            return monday, monday + timedelta(days=7)
        case "monthly":
            first = day.replace(day=1)
            return first, (first + timedelta(days=31)).replace(day=1)
