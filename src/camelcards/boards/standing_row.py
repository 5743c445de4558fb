"""A row of the table `standings`. Every kind ranks by one integer, so one index sorts them all."""

from typing import NamedTuple

# A board that does not rank each part apart uses the column `part` for these.
ONLY_PART = 0
FROZEN_PART = -1


class StandingRow(NamedTuple):
    """A player's place in one period and part. A lower `result` is better."""

    player: str
    job_key: int
    part: int
    result: int
    reached_at_microseconds: int
    wrong: int | None = None
    period: int = 0
