"""How long a frozen worker or API holds up the work of the others."""

import json
import random
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from statistics import median

from benchmarks import load
from benchmarks.common import compare, distant_database, distributed, report
from tests.support.processes import Process, eventually, free_port
from tests.support.samples import EXAMPLE
from tests.support.stack import Stack

_WORKERS = 4
_BOARD = "busy"
# A stall that lasts this long is ended, since it has missed its target by far.
_LONGEST_FREEZE_SECONDS = 8
# What the frozen process had already sent reaches the database within this time.
_IN_FLIGHT_SECONDS = 0.02
_ENTRY = "an entry on its board"
_TARGET_SECONDS = defaultdict(lambda: 1, {_ENTRY: 5})

Probe = Callable[[], float]


def measure(size: int = 50) -> None:
    """Freeze a worker or an API, by turns, at SIZE random moments."""
    rng, times = random.Random(7), defaultdict(list)
    with distributed() as stack, distant_database(stack):
        keys = [stack.new_key(project) for project in ("default", "other")]
        stack.key = keys[0]
        api, busy_url = stack.start_api(), stack.url
        stack.connect(free_port())  # The second API takes a port of its own, and is never frozen.
        stack.start_api()
        stack.client.create_board(_BOARD, kind="winnings")
        workers = [stack.start_worker(concurrency=1) for _ in range(_WORKERS)]
        work = [load.entry(keys[0], _BOARD, EXAMPLE, wait=5)]
        for key in keys:
            work += load.job(key, EXAMPLE, wait=5), load.batch(key, [EXAMPLE] * 50, wait=5)
        with load.repeating(busy_url, work):
            time.sleep(2)
            for moment in range(size):
                time.sleep(rng.uniform(0.2, 0.5))
                kind, victim = ("An API", api) if moment % 2 else ("A worker", rng.choice(workers))
                probes = _probes(stack, keys, leases_held=int(victim is not api))
                for name, taken in _while_frozen(victim, probes).items():
                    times[kind, name].append(taken)
    for (kind, name), each in times.items():
        report(f"{kind} frozen: {name}", f"median {median(each):.2f} s of {len(each)} freezes")
        compare("the longest, in seconds", max(each), at_most=_TARGET_SECONDS[name])


def _probes(stack: Stack, keys: list[str], leases_held: int) -> dict[str, list[Probe]]:
    def sending(request: load.Request) -> Probe:
        # The second try meets any workers that have got stuck behind the frozen process.
        return lambda: max(_seconds_to_finish(stack, request) for _ in range(2))

    return {
        "earlier jobs outside its lease": [partial(_seconds_to_clear, stack, leases_held)],
        "a new job in each project": [sending(load.job(key, EXAMPLE, wait=60)) for key in keys],
        "a new batch in each project": [
            sending(load.batch(key, [EXAMPLE] * 10, wait=60)) for key in keys
        ],
        _ENTRY: [sending(load.entry(keys[0], _BOARD, EXAMPLE, wait=60))],
    }


def _while_frozen(victim: Process, probes: dict[str, list[Probe]]) -> dict[str, float]:
    """Run all the probes at once, and return the longest time under each name."""
    with ThreadPoolExecutor(sum(map(len, probes.values()))) as pool:
        victim.freeze()
        time.sleep(_IN_FLIGHT_SECONDS)
        running = {name: [pool.submit(probe) for probe in each] for name, each in probes.items()}
        wait([probe for each in running.values() for probe in each], _LONGEST_FREEZE_SECONDS)
        victim.resume()
    return {name: max(probe.result() for probe in each) for name, each in running.items()}


def _seconds_to_finish(stack: Stack, request: load.Request) -> float:
    start = time.perf_counter()
    with load.connect(stack.url) as connection:
        reply = json.loads(load.post(connection, request, retry=True))
    assert reply.get("finished") or reply.get("status") == "succeeded", reply
    return time.perf_counter() - start


def _seconds_to_clear(stack: Stack, leases_held: int) -> float:
    """Wait for the jobs stored so far, but for entries and the lease of the frozen process."""
    start = time.perf_counter()
    leases = f"""SELECT DISTINCT lease_token FROM jobs WHERE status IN ('queued', 'running')
                 AND board IS NULL AND key <= {load.newest_key(stack)}"""

    def is_clear() -> bool:
        tokens = [token for [token] in stack.sql(leases)]
        return None not in tokens and len(tokens) <= leases_held

    eventually(is_clear)
    return time.perf_counter() - start
