"""Timing, reporting, and services to measure."""

import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from camelcards.infra.database.database import Database
from camelcards.infra.settings import Settings
from tests.support.servers import Postgres, Redis
from tests.support.stack import COMMAND, Stack

_TURNS = 5
_IDLE_PERCENT = 90
_MAX_SETTLING_SECONDS = 30


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def _wait_until_idle() -> None:
    """So that one service's vacuum or checkpoint does not fall in the other's turn."""
    for _ in range(_MAX_SETTLING_SECONDS):
        if psutil.cpu_times_percent(interval=1).idle > _IDLE_PERCENT:
            return


def report(measure: str, figure: str) -> None:
    print(f"  {measure:<58} {figure}", flush=True)


def compare(measure: str, ratio: float, at_least: float = 0, at_most: float = 0) -> None:
    target, met = (
        (f"at least {at_least:g}", ratio >= at_least)
        if at_least
        else (f"at most {at_most:g}", ratio <= at_most)
    )
    report(f"  {measure}", f"{ratio:.3g}  ({target}: {'met' if met else 'MISSED'})")


def taking_turns(*actions: Callable[[], object], rounds: int = 200) -> list[float]:
    """The median milliseconds of each."""
    times = [[seconds(action) for action in actions] for _ in range(rounds)]
    return [1000 * median(each) for each in zip(*times, strict=True)]


def medians_in_turn(stacks: list[Stack], figure_of: Callable[[Stack], float]) -> list[float]:
    """For turns that load the whole machine."""
    figures = {stack: [] for stack in stacks}
    for stack in stacks * _TURNS:
        _wait_until_idle()
        figures[stack].append(figure_of(stack))
    return list(map(median, figures.values()))


@contextmanager
def on_a_database(
    postgres: Postgres | None, released: str | None = None, **settings: object
) -> Iterator[Stack]:
    """A new one, on SQLite unless a server is given. `released` is another camelcards command."""
    with TemporaryDirectory() as folder:
        url = postgres.new_database() if postgres else f"sqlite:///{folder}/measured.db"
        command = shlex.split(released) if released else COMMAND
        with Stack(Path(folder), None if released else url, command, **settings) as stack:
            stack.settings["database_url"] = url
            if released:
                stack.database = Database(Settings(database_url=url))
            assert not released or stack.start("migrate").wait() == 0
            yield stack


def embedded(released: str | None = None) -> AbstractContextManager[Stack]:
    return on_a_database(None, released)


@contextmanager
def distributed(released: str | None = None) -> Iterator[Stack]:
    """On new servers with their default settings, so every commit is flushed to disk."""
    with (
        Postgres() as postgres,
        Redis() as redis,
        on_a_database(postgres, released, broker_url=redis.url) as stack,
    ):
        yield stack


MODES = {"PostgreSQL + Redis": distributed, "embedded": embedded}
