"""Whether more worker processes finish more jobs, when the database is far away."""

import time
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from benchmarks import load
from benchmarks.common import compare, create_key, distant_database, distributed, report, spread
from tests.support.processes import eventually
from tests.support.samples import EXAMPLE
from tests.support.stack import Stack

_FEW, _MANY = 2, 12
_ROUNDS = 3
_OURS, _RELEASE = "camelcards", "The release"
_WARM_UP_JOBS_A_PROCESS = 50
_WARM_UP_SECONDS, _TIMED_SECONDS = 1.5, 3


def measure(size: int = 25_000, released: str | None = None) -> None:
    """Time 2 and 12 worker processes on a stored backlog of SIZE jobs of five hands."""
    commands = {_OURS: None, _RELEASE: released} if released else {_OURS: None}
    stacks, rates = {}, defaultdict(list)
    with ExitStack() as running:
        for name, command in commands.items():
            stacks[name] = stack = running.enter_context(distributed(command))
            create_key(stack)
            stack.start_api()
            running.enter_context(distant_database(stack))
        for processes in [_FEW, _MANY] * _ROUNDS:
            for name, stack in stacks.items():
                rates[name, processes].append(_rate(stack, processes, size))
    for (name, processes), each in sorted(rates.items()):
        report(f"{name}, {processes} worker processes", spread(each, "jobs/s"))
    many = median(rates[_OURS, _MANY])
    compare(f"our {_MANY} over our {_FEW}", many / median(rates[_OURS, _FEW]), at_least=3.5)
    if released:
        compare(f"over the release's {_MANY}", many / median(rates[_RELEASE, _MANY]), at_least=5)


def _rate(stack: Stack, processes: int, backlog: int) -> float:
    """The backlog is stored before the worker starts, so that no sender competes for the cores."""

    def count(column: str) -> int:
        return int(stack.sql(f"SELECT coalesce(sum({column}), 0) FROM usage")[0][0])

    missing = backlog - count("unfinished")
    load.send(stack.url, load.batches(stack.key, [EXAMPLE] * missing), senders=1)
    warm = count("succeeded") + _WARM_UP_JOBS_A_PROCESS * processes
    worker = stack.start_worker(processes)
    eventually(lambda: count("succeeded") >= warm)
    time.sleep(_WARM_UP_SECONDS)
    before, start = count("succeeded"), time.perf_counter()
    time.sleep(_TIMED_SECONDS)
    rate = (count("succeeded") - before) / (time.perf_counter() - start)
    assert count("unfinished"), "The backlog ran out. Give a larger --size."
    worker.stop()
    return rate
