"""A row of the standings. Both kinds of board rank by one integer, so one index sorts both."""

from datetime import timedelta
from typing import NamedTuple

# A race uses the `part` column to tell its live standings from its frozen ones.
RACE_PART = 0
FROZEN_PART = -1

# More milliseconds than any race can last, so that a star outweighs any time.
_MISSING_STAR = 10**15


class StandingRow(NamedTuple):
    job_key: int
    part: int
    result: int
    reached_at_microseconds: int
    wrong: int | None = None
    period: int = 0


def race_result(stars: int, time: timedelta) -> int:
    return (2 - stars) * _MISSING_STAR + time // timedelta(milliseconds=1)


def stars_and_seconds(result: int) -> tuple[int, float | None]:
    missing, milliseconds = divmod(result, _MISSING_STAR)
    return 2 - missing, milliseconds / 1000 if missing < 2 else None
