"""Read the times that users give, in a query string, a JSON body or a command's option."""

import re
from datetime import date, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

# In a query string, the unescaped plus of +01:00 arrives as a space.
_SPACE_BEFORE_A_ZONE = re.compile(r" (?=\d\d(:?\d\d)?$)")


def as_time(given: object) -> datetime:
    """Read a time more strictly than pydantic, which takes "2026" for seconds since 1970."""
    try:
        time = datetime.fromisoformat(_SPACE_BEFORE_A_ZONE.sub("+", str(given).upper()))
    except ValueError:
        time = None
    if not (time and time.tzinfo and 1 < time.year < 9999):
        raise ValueError("should be a time with its zone, such as 2026-12-07T09:00+01:00")
    return time


def as_date_or_time(given: object) -> date:
    is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", str(given))
    try:
        return date.fromisoformat(str(given)) if is_date else as_time(given)
    except ValueError:
        raise ValueError(
            "should be a date or a time with its zone, such as 2026-12-07 or 2026-12-07T09:00+01:00"
        ) from None


def _in_a_sensible_year(time: date) -> date:
    if not 1970 <= time.year <= 9000:
        raise ValueError("should be in a year from 1970 to 9000")
    return time


Time = Annotated[datetime, BeforeValidator(as_time)]
BoardTime = Annotated[Time, AfterValidator(_in_a_sensible_year)]
DateOrTime = Annotated[
    datetime | date, BeforeValidator(as_date_or_time), AfterValidator(_in_a_sensible_year)
]
