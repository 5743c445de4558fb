"""Jobs a second from HTTP to stored results, beside the peers, and what a job costs."""

from collections import defaultdict
from contextlib import ExitStack, suppress
from statistics import median

import psutil

from benchmarks import inputs, load
from benchmarks.common import compare, distributed, embedded, report, settle, spread, warmed_up
from benchmarks.peers.running import celery_peer, procrastinate_peer
from tests.support.processes import Process
from tests.support.stack import Stack

_ROUNDS = 3
_OURS = "camelcards"
_PEERS = {"plain Celery": celery_peer, "Procrastinate": procrastinate_peer}
_BATCHES, _SINGLES = "In batches", "A request each"
_TARGETS = {_BATCHES: 2.3, _SINGLES: 1.8}


def measure(size: int = 1000, released: str | None = None) -> None:
    """Score SIZE jobs a turn, in turns with the peers."""
    texts = inputs.realistic(size)
    with ExitStack() as running:
        services = {_OURS: warmed_up(running.enter_context(distributed()))}
        services |= {name: running.enter_context(peer()) for name, peer in _PEERS.items()}
        if released:
            services["the release"] = warmed_up(running.enter_context(distributed(released)))
        for service in services.values():
            _rate(service, _SINGLES, texts[:100])  # This opens the pools' connections.
        for way in _TARGETS:
            _take_turns(services, way, texts)
    with embedded() as stack:
        report("Embedded, in batches", f"{_rate(warmed_up(stack), _BATCHES, texts):.0f} jobs/s")


def _take_turns(services: dict[str, Stack], way: str, texts: list[str]) -> None:
    rates, before = defaultdict(list), _cpu_seconds_by_part(services[_OURS])
    for _ in range(_ROUNDS):
        for name, service in services.items():
            settle()
            rates[name].append(_rate(service, way, texts))
    for name, each in rates.items():
        report(f"{way}, {name}", spread(each, "jobs/s"))
    best = max(median(rates[name]) for name in _PEERS)
    compare("ours over the better peer's", median(rates[_OURS]) / best, at_least=_TARGETS[way])
    costs = (
        f"{part} {1000 * (used - before[part]) / (_ROUNDS * len(texts)):.2f}"
        for part, used in _cpu_seconds_by_part(services[_OURS]).items()
    )
    report("  our CPU milliseconds a job", ", ".join(costs))


def _rate(service: Stack, way: str, texts: list[str]) -> float:
    before = load.newest_key(service)
    if way == _BATCHES:
        taken = load.seconds_to_score(service, load.batches(service.key, texts), senders=1)
    else:
        taken = load.seconds_to_score(service, [load.job(service.key, text) for text in texts])
    stored = service.sql(f"SELECT part1, part2 FROM jobs WHERE key > {before}")
    assert sorted(map(tuple, stored)) == sorted(map(inputs.answers, texts))
    return len(texts) / taken


def _cpu_seconds_by_part(stack: Stack) -> dict[str, float]:
    parts = {
        "API": stack.api,
        "workers": stack.worker,
        "PostgreSQL": stack.postgres.process,
        "Redis": stack.redis.process,
    }
    return {name: _cpu_seconds(process) for name, process in parts.items()}


def _cpu_seconds(process: Process) -> float:
    total = 0.0
    for member in process.family():
        with suppress(psutil.NoSuchProcess):
            times = member.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total
