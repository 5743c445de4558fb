"""Lay out a chart of how many players held each star, from the start to the latest star."""

from datetime import datetime, timedelta
from typing import NamedTuple

_WIDTH, _HEIGHT = 300, 150
_MINUTES = "min", timedelta(minutes=1)
_LARGER_UNITS = ("days", timedelta(days=1)), ("h", timedelta(hours=1))


class ChartLine(NamedTuple):
    part: int
    stars: int
    path: str


class Chart(NamedTuple):
    """A chart of stars over time. Its axes start at 0, and its lines fit a box of 300 by 150."""

    lines: list[ChartLine]
    most_players: int
    length: int
    unit: str


def star_chart(start: datetime, star_times: dict[int, list[datetime]], player_count: int) -> Chart:
    elapsed = max([start, *star_times[1], *star_times[2]]) - start
    name, unit = next((each for each in _LARGER_UNITS if elapsed >= 3 * each[1]), _MINUTES)
    length, most = _round_number_above(elapsed / unit), max(player_count, 1)
    lines = [
        ChartLine(part, len(times), _steps([(t - start) / (length * unit) for t in times], most))
        for part, times in star_times.items()
    ]
    return Chart(lines, most, length, name)


def _round_number_above(number: float) -> int:
    """Return a round end for an axis. It is even, so that the middle's label is whole too."""
    step = 2 if number < 20 else 10
    return (int(number) // step + 1) * step


def _steps(fractions: list[float], most: int) -> str:
    # At most a step for each unit of width, however many players there are.
    stars_by_x = {round(max(each, 0) * _WIDTH): stars for stars, each in enumerate(fractions, 1)}
    steps = (f"H{x}V{_HEIGHT * (1 - stars / most):.1f}" for x, stars in stars_by_x.items())
    return f"M0 {_HEIGHT}{''.join(steps)}H{_WIDTH}"
