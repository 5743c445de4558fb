"""Timing, reporting, and services to measure."""

import re
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks import inputs
from camelcards.infra.database.database import Database
from camelcards.infra.settings import Settings
from tests.support.delay_proxy import DelayProxy
from tests.support.servers import Postgres, Redis
from tests.support.stack import COMMAND, Stack

_IDLE_PERCENT = 80
_SETTLING_TRIES = 4
_ROUND_TRIP_MILLISECONDS = 5
_WARM_UP_JOBS = 8


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def settle() -> None:
    """Wait a little for idle cores, so that one service's vacuum stays out of another's turn."""
    for _ in range(_SETTLING_TRIES):
        if psutil.cpu_times_percent(interval=0.25).idle > _IDLE_PERCENT:
            return


def spread(figures: Sequence[float], unit: str, digits: int = 0) -> str:
    low, middle, high = (f"{pick(figures):,.{digits}f}" for pick in (min, median, max))
    return f"{middle} {unit} ({low} to {high})"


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
    """Return the median milliseconds of each action."""
    times = [[seconds(action) for action in actions] for _ in range(rounds)]
    return [1000 * median(each) for each in zip(*times, strict=True)]


@contextmanager
def on_a_database(
    postgres: Postgres | None, released: str | None = None, **settings: object
) -> Iterator[Stack]:
    """Make a stack on SQLite, unless a server is given. `released` is another camelcards."""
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
    """Make a stack on new servers with default settings, so every commit is flushed to disk."""
    with (
        Postgres() as postgres,
        Redis() as redis,
        on_a_database(postgres, released, broker_url=redis.url) as stack,
    ):
        stack.postgres, stack.redis = postgres, redis
        yield stack


@contextmanager
def distant_database(stack: Stack) -> Iterator[None]:
    """Processes that are started from now on reach PostgreSQL through a delaying proxy."""
    with DelayProxy(stack.postgres.port, _ROUND_TRIP_MILLISECONDS) as proxy:
        stack.settings["database_url"] = proxy.url(stack.settings["database_url"])
        yield


def create_key(stack: Stack) -> None:
    """The stack's own command makes the key, since it may be a release with another schema."""
    creating = stack.start("key", "create")
    assert creating.wait() == 0
    stack.key = re.search(r"cck_\w+", creating.log)[0]


def warmed_up(stack: Stack) -> Stack:
    create_key(stack)
    stack.start_all()
    for job in [stack.client.submit(text) for text in inputs.realistic(_WARM_UP_JOBS)]:
        stack.client.job(job.id, wait=60)
        stack.client.delete(job.id)
    return stack


MODES = {"PostgreSQL + Redis": distributed, "embedded": embedded}
