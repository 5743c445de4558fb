"""What depends on the time: whether a board is open or frozen, and which period it shows."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, NamedTuple

from camelcards.boards.board_row import BoardRow
from camelcards.schemas.boards import Board, Period, Reset, load_zone


class Phase(NamedTuple):
    """Everything about a board that changes with time alone."""

    window: Literal["waiting", "open", "closed"]
    is_frozen: bool
    # The end of the period that is shown by default.
    resets_at: datetime | None


def phase_of(board: BoardRow | Board, moment: datetime) -> Phase:
    is_waiting = board.opens_at is not None and moment < board.opens_at
    is_closed = board.closes_at is not None and board.closes_at <= moment
    period = period_at(board, clamp_to_window(board, moment))
    return Phase(
        window="waiting" if is_waiting else "closed" if is_closed else "open",
        is_frozen=board.freezes_at is not None and board.freezes_at <= moment,
        resets_at=period.ends_at if period else None,
    )


def first_day(board: BoardRow | Board, at: date | datetime) -> date | None:
    """Return the local date on which the period of `at` begins, or None if there are no resets."""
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
    """Return a period's first day as a number like 20260329, which no zone's rules can move."""
    return int(f"{day:%Y%m%d}") if day else 0


def period_key_at(board: BoardRow, at: date | datetime) -> int:
    return period_key(first_day(board, at))


def next_end(board: BoardRow, moment: datetime) -> datetime | None:
    """Return the first time after `moment` at which a period ends or the board closes."""
    phase = phase_of(board, moment)
    ends = [] if phase.window == "closed" else [phase.resets_at, board.closes_at]
    return min(filter(None, ends), default=None)


def is_final(board: BoardRow, at: date | datetime) -> bool:
    """Return whether the period of `at` is final, or the whole board if it never resets."""
    period = period_at(board, at)
    before_the_board = period is not None and period.ends_at <= board.created_at
    return before_the_board or period_key_at(board, at) <= board.final_period


def day_of_key(key: int) -> date:
    return date.fromisoformat(str(key))


def clamp_to_window(board: BoardRow | Board, moment: datetime) -> datetime:
    """Return the nearest time at which the board is open, which `closes_at` itself is not."""
    if board.closes_at:
        moment = min(moment, board.closes_at - timedelta.resolution)
    return max(moment, board.opens_at or moment)


def _first_days(reset: Reset, day: date) -> tuple[date, date]:
    """Return the first days of the period that holds `day`, and of the next period."""
    match reset:
        case "daily":
            return day, day + timedelta(days=1)
        case "weekly":
            monday = day - timedelta(days=day.weekday())
            return monday, monday + timedelta(days=7)
        case "monthly":
            first = day.replace(day=1)
            return first, (first + timedelta(days=31)).replace(day=1)
