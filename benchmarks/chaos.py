"""make chaos: score many jobs while everything breaks, then count the lost, doubled and wrong."""

import argparse
import json
import logging
import random
import sys
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

from benchmarks import plain
from benchmarks.saboteur import LEASE_SECONDS, Saboteur
from tests.support.receiver import LOOPBACK, Receiver
from tests.support.samples import random_input
from tests.support.servers import Postgres, Redis
from tests.support.stack import Stack

_SENDERS = 64
_BATCH = 100
_PATIENCE_SECONDS = 300
# So that accepting goes on through every fault, and is not over in the first rounds.
_MAX_BACKLOG = 10_000

InputOf = Callable[[int], str]


def post(connection: HTTPConnection, path: str, document: object, key: int) -> UUID:
    """Until it is accepted. The standard library's client leaves the cores to the service."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(key)}
    body, deadline = json.dumps(document).encode(), time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            connection.request("POST", path, body, headers)
            response = connection.getresponse()
            reply = response.read()
        except (OSError, HTTPException):
            connection.close()
        else:
            if response.status < 300:
                return UUID(json.loads(reply)["id"])
            assert response.status in (429, 503), reply
        time.sleep(random.uniform(0.1, 1))
    raise TimeoutError(f"{path} accepted nothing for {_PATIENCE_SECONDS} seconds")


def send(port: int, input_of: InputOf, seeds: range) -> dict[int, UUID]:
    """Half go alone, and half as a batch. Returns the id that each seed was accepted under."""
    jobs = {seed: {"name": str(seed), "input": input_of(seed)} for seed in seeds}
    alone, together = seeds[0::2], seeds[1::2]
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        accepted = {seed: post(connection, "/v1/jobs", jobs[seed], seed) for seed in alone}
        if together:
            batch = {"inputs": [jobs[seed] for seed in together]}
            batch_id = post(connection, "/v1/batches", batch, together[0])
            accepted |= dict.fromkeys(together, batch_id)
    return accepted


def audit_jobs(stack: Stack, accepted: dict[int, UUID], input_of: InputOf) -> Counter[str]:
    rows = stack.sql(
        "SELECT jobs.name, coalesce(batches.id, jobs.id) AS accepted_as, status, part1, part2,"
        " row_count, won1, won2 FROM jobs LEFT JOIN batches ON batches.key = batch_key FULL JOIN ("
        " SELECT job_key, count(*) AS row_count, sum(bid * part1_rank) AS won1,"
        " sum(bid * part2_rank) AS won2 FROM hands GROUP BY job_key) AS stored"
        " ON job_key = jobs.key"
    )
    stored = {(row.name, row.accepted_as): row for row in rows}
    found = {seed: stored.get((str(seed), id)) for seed, id in accepted.items()}
    faults = Counter(lost=0, doubled=len(rows) - sum(map(bool, found.values())), wrong=0)
    for seed, job in found.items():
        text = input_of(seed)
        if job is None or job.status != "succeeded":
            faults["lost"] += 1
        elif (job.row_count or 0) > text.count("\n"):
            faults["doubled"] += 1
        elif not plain.score(text) == (job.part1, job.part2) == (job.won1, job.won2):
            faults["wrong"] += 1
    return faults


def audit_events(stack: Stack, receiver: Receiver) -> dict[str, int]:
    """Each job and batch has one event, and the receiver has accepted those and no others."""
    work = Counter(
        id for [id] in stack.sql("SELECT id::text FROM jobs UNION ALL SELECT id::text FROM batches")
    )
    subject_of = dict(stack.sql("SELECT id::text, data::json ->> 'id' FROM events"))
    announced = Counter(subject_of.values())
    repeats = receiver.accepted.total() - len(receiver.accepted)
    print(f"{len(receiver.accepted):,} events were delivered, with {repeats:,} repeats")
    return {
        "events missing": (work - announced).total(),
        "events invented": (announced - work).total() + len(receiver.accepted.keys() - subject_of),
        "events undelivered": len(subject_of.keys() - receiver.accepted),
    }


def run(
    stack: Stack, saboteur: Saboteur, job_count: int, input_of: InputOf, rng: random.Random
) -> dict[int, UUID]:
    """Faults come in rounds, each with one of every kind, until every job is finished."""
    names = [name for name in vars(Saboteur) if not name.startswith("_")]
    port, began = stack.http.base_url.port, time.monotonic()
    shares = [range(job_count)[n : n + 2 * _BATCH] for n in range(0, job_count, 2 * _BATCH)]
    with ThreadPoolExecutor(_SENDERS) as pool:
        senders = [pool.submit(send, port, input_of, share) for share in shares]
        finished = 0
        for rounds in count(1):
            for name in rng.sample(names, len(names)):
                time.sleep(rng.uniform(0.5, 2))
                getattr(saboteur, name)()
            is_all_sent = all(sender.done() for sender in senders)
            before, finished = finished, stack.count("jobs WHERE finished_at IS NOT NULL")
            progress = f"{rounds * len(names)} faults, {finished:,} jobs finished"
            print(f"{time.monotonic() - began:4.0f} s: {progress}", flush=True)
            if is_all_sent and (finished >= job_count or finished == before):
                break
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while stack.count("deliveries WHERE due_at IS NOT NULL") and time.monotonic() < deadline:
        time.sleep(1)
    print(f"{stack.count('jobs WHERE attempts > 1'):,} jobs were claimed more than once")
    return {seed: id for sender in senders for seed, id in sender.result().items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make chaos ARGS=")
    parser.add_argument("--jobs", type=int, default=200_000)
    parser.add_argument("--hands", type=int, default=5, help="in each job")
    parser.add_argument("--seed", type=int, default=7)
    options = parser.parse_args()
    logging.getLogger("camelcards").setLevel(logging.ERROR)
    rng, input_of = random.Random(options.seed), partial(random_input, hands=options.hands)
    settings = {
        "lease_seconds": LEASE_SECONDS,
        "max_backlog": _MAX_BACKLOG,
        "webhook_allowed_networks": LOOPBACK,
    }
    with (
        Postgres() as postgres,
        Redis() as redis,
        Receiver() as receiver,
        TemporaryDirectory() as folder,
        Stack(Path(folder), postgres.new_database(), broker_url=redis.url, **settings) as stack,
    ):
        stack.start_api()
        receiver.events = deque(maxlen=0)  # The audit needs only their ids.
        receiver.subscribe(stack.client)
        saboteur = Saboteur(stack, postgres, redis, receiver, rng)
        accepted = run(stack, saboteur, options.jobs, input_of, rng)
        faults = {**audit_jobs(stack, accepted, input_of), **audit_events(stack, receiver)}
    print(f"{len(accepted):,} jobs:", ", ".join(f"{n} {fault}" for fault, n in faults.items()))
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
