"""The days, weeks or months of a board that resets, from midnight to midnight in its time zone."""

from datetime import UTC, date, datetime, time, timedelta

from camelcards.schemas.boards import Board, Period, Reset, load_zone
from camelcards.storage.rows import BoardRow


def first_day(board: BoardRow | Board, at: date | datetime) -> date | None:
    """The local date that identifies the period holding `at`. None if the board never resets."""
    if board.reset is None or board.time_zone is None:
        return None
    day = at.astimezone(load_zone(board.time_zone)).date() if isinstance(at, datetime) else at
    return _first_days(board.reset, day)[0]


def period_at(board: BoardRow | Board, at: date | datetime) -> Period | None:
    day = first_day(board, at)
    if day is None or board.reset is None or board.time_zone is None:
        return None
    zone, days = load_zone(board.time_zone), _first_days(board.reset, day)
    # Where the clocks skip midnight, this gives the moment at which they jump.
    starts_at, ends_at = (datetime.combine(day, time(), zone).astimezone(UTC) for day in days)
    return Period(starts_at=starts_at, ends_at=ends_at)


def period_key(day: date | None) -> int:
    """A period's first day as it is stored: 20260329. Unlike an instant, no zone rule moves it."""
    return int(f"{day:%Y%m%d}") if day else 0


def day_of_key(key: int) -> date:
    return date.fromisoformat(str(key))


def clamp_to_window(board: BoardRow | Board, moment: datetime) -> datetime:
    """The nearest time at which the board is open. `closes_at` itself is outside the window."""
    if board.closes_at:
        moment = min(moment, board.closes_at - timedelta.resolution)
    return max(moment, board.opens_at or moment)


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
