"""Whether a steady stream of single jobs keeps the same project's other work waiting."""

import time
from statistics import median

import psycopg

from benchmarks import inputs, load
from benchmarks.common import compare, distributed, report, seconds, warmed_up
from tests.support.processes import eventually
from tests.support.samples import EXAMPLE
from tests.support.stack import Stack

_CLIENTS = 8
# This makes an input of about 144 KiB.
_HANDS = 14_900
_BOARD = "busy"
# This is long enough for a worker to meet the lock and give the entry back.
_LOCKED_SECONDS = 2
_PATIENCE_SECONDS = 10


def measure(size: int = 5) -> None:
    """Send a batch behind single jobs, and lock a busy board, SIZE times each."""
    text = inputs.large(_HANDS)
    with distributed() as stack:
        warmed_up(stack).client.create_board(_BOARD, kind="winnings")
        singles = [load.job(stack.key, text, wait=60)] * _CLIENTS
        # These clients soon stop waiting, so that new entries compete with those held up.
        entries = [load.entry(stack.key, _BOARD, text, wait=1) for _ in range(_CLIENTS)]
        for name, stream, attempt in (
            (f"A batch of 50 behind {_CLIENTS} clients' single jobs", singles, _batch),
            ("The entries of a busy board, after it was locked", entries, _entries),
        ):
            with load.repeating(stack.url, stream):
                time.sleep(1)
                times = [attempt(stack) for _ in range(size)]
            load.drain(stack)
            report(name, f"median {median(times):.2f} s")
            compare(f"the longest, in seconds, of up to {_PATIENCE_SECONDS}", max(times), at_most=2)


def _batch(stack: Stack) -> float:
    request = load.batch(stack.key, [EXAMPLE] * 50, wait=_PATIENCE_SECONDS)
    return seconds(load.send, stack.url, [request], 1)


def _entries(stack: Stack) -> float:
    """Lock the board while it has unfinished entries, and time them from the end of the lock."""
    unfinished = "jobs WHERE status IN ('queued', 'running')"
    with psycopg.connect(stack.settings["database_url"]) as connection:

        def lock_with_entries_waiting() -> bool:
            connection.rollback()
            connection.execute("SELECT FROM boards FOR NO KEY UPDATE")
            return stack.count(unfinished) > 0

        eventually(lock_with_entries_waiting)
        held_up = f"{unfinished} AND key <= {load.newest_key(stack)}"
        time.sleep(_LOCKED_SECONDS)
    start = time.perf_counter()
    eventually(lambda: not stack.count(held_up) or time.perf_counter() > start + _PATIENCE_SECONDS)
    return time.perf_counter() - start
