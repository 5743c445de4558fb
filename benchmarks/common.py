"""Timing, reporting, and services to measure."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.servers import Postgres, Redis
from tests.support.stack import Stack


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def report(measure: str, figure: str) -> None:
    print(f"  {measure:<58} {figure}", flush=True)


def compare(measure: str, ratio: float, at_least: float = 0, at_most: float = 0) -> None:
    target, met = (
        (f"at least {at_least:g}", ratio >= at_least)
        if at_least
        else (f"at most {at_most:g}", ratio <= at_most)
    )
    report(f"  {measure}", f"{ratio:.3g}  ({target}: {'met' if met else 'MISSED'})")


@contextmanager
def embedded() -> Iterator[Stack]:
    with TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        yield stack


@contextmanager
def distributed() -> Iterator[Stack]:
    """On new servers with their default settings, so every commit is flushed to disk."""
    with (
        Postgres() as postgres,
        Redis() as redis,
        TemporaryDirectory() as folder,
        Stack(Path(folder), postgres.new_database(), broker_url=redis.url) as stack,
    ):
        yield stack


MODES = {"PostgreSQL + Redis": distributed, "embedded": embedded}
