"""Which process a job's CPU time goes to, and so which one runs out first."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks import inputs
from benchmarks.common import report
from benchmarks.throughput import score_in_batches, score_one_by_one, warmed_up
from tests.support.processes import Process
from tests.support.servers import Postgres, Redis
from tests.support.stack import Stack


def measure() -> None:
    with (
        Postgres() as postgres,
        Redis() as redis,
        TemporaryDirectory() as folder,
        Stack(Path(folder), postgres.new_database(), broker_url=redis.url) as stack,
    ):
        port = warmed_up(stack).http.base_url.port
        parts = {
            "API": stack.api,
            "workers": stack.worker,
            "PostgreSQL": postgres.process,
            "Redis": redis.process,
        }
        _share_out("in batches", parts, lambda texts: score_in_batches(stack, texts))
        _share_out(
            "a request each", parts, lambda texts: score_one_by_one(stack, port, "jobs", texts)
        )


def _share_out(way: str, parts: dict[str, Process], score: Callable[[list[str]], None]) -> None:
    texts = inputs.realistic(2000)
    before = {name: _cpu_seconds(process) for name, process in parts.items()}
    score(texts)
    shares = (
        f"{name} {1000 * (_cpu_seconds(process) - before[name]) / len(texts):.2f}"
        for name, process in parts.items()
    )
    report(f"CPU milliseconds a job, {way}", ", ".join(shares))


def _cpu_seconds(process: Process) -> float:
    total = 0.0
    for member in process.family():
        with suppress(psutil.NoSuchProcess):
            times = member.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total
