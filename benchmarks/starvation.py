"""Whether a steady stream of single jobs keeps the same project's other work waiting."""

import time
from statistics import median

import psycopg

from benchmarks import inputs, load
from benchmarks.common import compare, distributed, report, seconds, warmed_up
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
    """Send a batch behind single jobs, and an entry to a busy board, SIZE times each."""
    text = inputs.large(_HANDS)
    with distributed() as stack:
        warmed_up(stack).client.create_board(_BOARD, kind="winnings")
        singles = [load.job(stack.key, text, wait=60)] * _CLIENTS
        # These clients soon stop waiting, so that the stream goes on while the board is locked.
        entries = [load.entry(stack.key, _BOARD, text, wait=1) for _ in range(_CLIENTS)]
        for name, stream, attempt in (
            (f"A batch of 50 behind {_CLIENTS} clients' single jobs", singles, _batch),
            ("An entry on a busy board, after it was locked", entries, _entry),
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


def _entry(stack: Stack) -> float:
    with psycopg.connect(stack.settings["database_url"]) as connection:
        connection.execute("SELECT FROM boards FOR NO KEY UPDATE")
        sent = stack.http.post(f"/v1/boards/{_BOARD}/entries?player=late", content=EXAMPLE)
        time.sleep(_LOCKED_SECONDS)
    path = f"/v1/jobs/{sent.raise_for_status().json()['id']}?wait={_PATIENCE_SECONDS}"
    return seconds(lambda: stack.http.get(path).raise_for_status())
