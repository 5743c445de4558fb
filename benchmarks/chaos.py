"""make chaos: score many jobs while everything breaks, then count the lost, doubled and wrong."""

import argparse
import logging
import random
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

import psutil

from benchmarks import plain
from camelcards.broker import BATCHES_QUEUE, Broker, Message
from camelcards.client import Client
from camelcards.settings import Settings
from tests.support.samples import random_input
from tests.support.servers import Postgres, Redis
from tests.support.stack import Stack

_LEASE_SECONDS = 3
_HANDS = 1000
_SENDERS = 4
_SECONDS_TO_SETTLE = 300


class Saboteur:
    """Each public method breaks something, and puts back only what a supervisor would."""

    def __init__(self, stack: Stack, postgres: Postgres, redis: Redis, rng: random.Random) -> None:
        self._stack, self._postgres, self._redis, self._rng = stack, postgres, redis, rng
        self._workers = [stack.start_worker(), stack.start_worker()]

    def kill_pool_child(self) -> None:
        with suppress(psutil.NoSuchProcess):
            for child in self._rng.choice(self._workers).children()[:1]:
                child.kill()

    def kill_worker(self) -> None:
        self._workers.pop(0).kill()
        self._workers.append(self._stack.start_worker())

    def terminate_worker(self) -> None:
        self._workers.pop(0).stop()
        self._workers.append(self._stack.start_worker())

    def freeze_worker(self) -> None:
        worker = self._rng.choice(self._workers)
        self._for_a_while(worker.freeze, worker.resume)

    def kill_api(self) -> None:
        self._stack.api.kill()
        self._stack.start_api()

    def restart_redis(self) -> None:
        self._for_a_while(self._redis.stop, self._redis.start)

    def freeze_redis(self) -> None:
        self._for_a_while(self._redis.process.freeze, self._redis.process.resume)

    def flush_redis(self) -> None:
        self._redis.client.flushall()

    def crash_postgresql(self) -> None:
        self._for_a_while(self._postgres.crash, self._postgres.start)

    def repeat_messages(self) -> None:
        newest = [
            row.id for row in self._stack.sql("SELECT id FROM jobs ORDER BY key DESC LIMIT 50")
        ]
        repeats = [
            Message(BATCHES_QUEUE, ids) for ids in [newest, *([each] for each in newest)] * 2
        ]
        Broker(Settings(broker_url=self._redis.url)).publish(repeats)

    def _for_a_while(self, begin: Callable[[], object], end: Callable[[], object]) -> None:
        begin()
        time.sleep(self._rng.uniform(0.5, 2) * _LEASE_SECONDS)
        end()


def send(url: str, seeds: range) -> dict[UUID, int]:
    """Returns the seed of each job that was accepted. One job in five is sent alone."""
    accepted = {}
    with Client(url) as client:
        for start in range(0, len(seeds), 100):
            alone, together = seeds[start : start + 20], seeds[start + 20 : start + 100]
            accepted |= {client.submit(random_input(seed, _HANDS)).id: seed for seed in alone}
            if together:
                batch = client.submit_batch((str(n), random_input(n, _HANDS)) for n in together)
                accepted |= {job.id: int(job.name) for job in client.batch_jobs(batch.id)}
    return accepted


def audit(stack: Stack, accepted: dict[UUID, int]) -> Counter[str]:
    rows = stack.sql(
        "SELECT id, status, part1, part2, row_count, won1, won2 FROM jobs FULL JOIN ("
        " SELECT job_key, count(*) AS row_count, sum(bid * part1_rank) AS won1,"
        " sum(bid * part2_rank) AS won2 FROM hands GROUP BY job_key) AS stored ON job_key = key"
    )
    stored = {row.id: row for row in rows}
    faults = Counter(lost=0, doubled=sum(row.id not in accepted for row in rows), wrong=0)
    for job_id, seed in accepted.items():
        job, right = stored.get(job_id), plain.score(random_input(seed, _HANDS))
        if job is None or job.status != "succeeded":
            faults["lost"] += 1
        elif (job.row_count or 0) > _HANDS:
            faults["doubled"] += 1
        elif not right == (job.part1, job.part2) == (job.won1, job.won2):
            faults["wrong"] += 1
    return faults


def run(stack: Stack, saboteur: Saboteur, job_count: int, rng: random.Random) -> Counter[str]:
    names = [name for name in vars(Saboteur) if not name.startswith("_")]
    done: Counter[str] = Counter()
    with ThreadPoolExecutor(_SENDERS) as pool:
        shares = [range(start, job_count, _SENDERS) for start in range(_SENDERS)]
        senders = [pool.submit(send, stack.url, share) for share in shares]
        while not all(sender.done() for sender in senders):
            for name in rng.sample(names, len(names)):
                time.sleep(rng.uniform(0.5, 2))
                getattr(saboteur, name)()
                done[name] += 1
    accepted = {job_id: seed for sender in senders for job_id, seed in sender.result().items()}
    deadline = time.monotonic() + _SECONDS_TO_SETTLE
    while stack.count("jobs WHERE finished_at IS NULL") and time.monotonic() < deadline:
        time.sleep(0.5)
    print(f"{len(accepted):,} jobs accepted through {done.total()} faults: {dict(done)}")
    print(f"{stack.count('jobs WHERE attempts > 1'):,} jobs were claimed more than once")
    return audit(stack, accepted)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make chaos ARGS=")
    parser.add_argument("--jobs", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=7)
    options = parser.parse_args()
    logging.getLogger("camelcards").setLevel(logging.ERROR)
    rng = random.Random(options.seed)
    with Postgres() as postgres, Redis() as redis, TemporaryDirectory() as folder:
        settings = {"broker_url": redis.url, "lease_seconds": _LEASE_SECONDS}
        with Stack(Path(folder), postgres.new_database(), **settings) as stack:
            stack.start_api()
            faults = run(stack, Saboteur(stack, postgres, redis, rng), options.jobs, rng)
    print(", ".join(f"{count} {fault}" for fault, count in faults.items()))
    sys.exit(faults.total() > 0)


if __name__ == "__main__":
    main()
