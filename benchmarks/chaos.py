"""make chaos: score many jobs while everything breaks, then count the lost, doubled and wrong."""

import argparse
import json
import logging
import random
import sys
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from uuid import UUID

from benchmarks import plain
from benchmarks.saboteur import LEASE_SECONDS, Saboteur
from camelcards.client import Client
from tests.support.receiver import LOOPBACK, Receiver
from tests.support.samples import random_input
from tests.support.servers import Postgres, Redis
from tests.support.stack import Stack

_SENDERS = 64
_BATCH = 100
_PATIENCE_SECONDS = 300
# The projects take turns at sending in this order, so some have far more work than others.
_TURNS = ("default", "second", "default", "third", "default", "second", "default", "fourth")

# For each project, the difference between what it is said to have and a recount.
_MISCOUNTED_USAGE = """(
    SELECT project_key FROM (
        SELECT project_key, unfinished, succeeded, failed, hands, stored_bytes FROM usage
        UNION ALL SELECT project_key, -(status IN ('queued', 'running'))::int,
            -(status = 'succeeded')::int, -(status = 'failed')::int,
            -(SELECT count(*) FROM hands WHERE job_key = jobs.key), -length(content)
        FROM jobs JOIN inputs ON job_key = jobs.key
    ) AS amounts GROUP BY project_key
    HAVING (sum(unfinished), sum(succeeded), sum(failed), sum(hands), sum(stored_bytes))
        <> (0, 0, 0, 0, 0)
) AS miscounted"""
_MISCOUNTED_DELIVERIES = """webhooks WHERE
    (SELECT coalesce(sum(pending), 0) FROM delivery_counts WHERE webhook_key = webhooks.key)
    <> (SELECT count(due_at) FROM deliveries WHERE webhook_key = webhooks.key)"""
_PROGRESS = "SELECT project_key, count(finished_at), count(*) FROM jobs GROUP BY project_key"

InputOf = Callable[[int], str]


def project_of(seed: int) -> str:
    return _TURNS[seed // (2 * _BATCH) % len(_TURNS)]


def call(
    connection: HTTPConnection, key: str, path: str, document: object = None, seed: int = 0
) -> dict:
    """Until it succeeds. The standard library's client leaves the cores to the service."""
    method, body, headers = "GET", None, {"Authorization": f"Bearer {key}"}
    if document:
        method, body = "POST", json.dumps(document).encode()
        headers |= {"Content-Type": "application/json", "Idempotency-Key": str(seed)}
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            reply = response.read()
        except (OSError, HTTPException):
            connection.close()
        else:
            if response.status < 300:
                return json.loads(reply)
            assert response.status in (429, 503), reply
        time.sleep(random.uniform(0.1, 1))
    raise TimeoutError(f"{path} failed for {_PATIENCE_SECONDS} seconds")


def send(port: int, key: str, input_of: InputOf, seeds: range) -> dict[int, UUID]:
    """Half go alone, and half as a batch. Returns the id that each seed was accepted under."""
    jobs = {seed: {"name": str(seed), "input": input_of(seed)} for seed in seeds}
    alone, together = seeds[0::2], seeds[1::2]
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        post = partial(call, connection, key)
        accepted = {seed: post("/v1/jobs", jobs[seed], seed) for seed in alone}
        if together:
            batch = {"inputs": [jobs[seed] for seed in together]}
            accepted |= dict.fromkeys(together, post("/v1/batches", batch, together[0]))
    return {seed: UUID(reply["id"]) for seed, reply in accepted.items()}


def follow(port: int, key: str, is_over: Event) -> Counter[str]:
    """Counts the event ids in a project's feed, until the run is over and no more come."""
    seen, cursor = Counter(), ""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        while True:
            was_over = is_over.is_set()
            feed = call(connection, key, f"/v1/events?limit=1000&wait=1{cursor}")
            seen.update(event["id"] for event in feed["items"])
            cursor = f"&cursor={feed['next_cursor']}"
            if was_over and not feed["items"]:
                return seen
            time.sleep(0.1)


def audit_jobs(stack: Stack, accepted: dict[int, UUID], input_of: InputOf) -> Counter[str]:
    rows = stack.sql(
        "SELECT jobs.name, coalesce(batches.id, jobs.id) AS accepted_as, status, part1, part2,"
        " row_count, won1, won2, projects.name AS project"
        " FROM jobs JOIN projects ON projects.key = project_key"
        " LEFT JOIN batches ON batches.key = batch_key FULL JOIN ("
        " SELECT job_key, count(*) AS row_count, sum(bid * part1_rank) AS won1,"
        " sum(bid * part2_rank) AS won2 FROM hands GROUP BY job_key) AS stored"
        " ON job_key = jobs.key"
    )
    stored = {(row.project, row.name, row.accepted_as): row for row in rows}
    found = {seed: stored.get((project_of(seed), str(seed), id)) for seed, id in accepted.items()}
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


def audit_events(
    stack: Stack, project: str, receiver: Receiver, feed: Counter[str]
) -> dict[str, int]:
    """Each job and batch has one event, and the receiver and the feed had those and no others."""

    def rows(columns: str, table: str) -> list:
        owner = "SELECT key FROM projects WHERE name = :name"
        return stack.sql(
            f"SELECT {columns} FROM {table} WHERE project_key = ({owner})", name=project
        )

    work = Counter(id for table in ("jobs", "batches") for [id] in rows("id::text", table))
    subject_of = dict(rows("id::text, data::json ->> 'id'", "events"))
    announced = Counter(subject_of.values())
    repeats = receiver.accepted.total() - len(receiver.accepted)
    print(f"{project}: {len(receiver.accepted):,} events were delivered, with {repeats:,} repeats")
    return {
        "events missing": (work - announced).total(),
        "events invented": (announced - work).total() + len(receiver.accepted.keys() - subject_of),
        "events undelivered": len(subject_of.keys() - receiver.accepted),
        "missed by a feed": len(subject_of.keys() - feed),
        "repeated or invented by a feed": (feed - Counter(subject_of.keys())).total(),
    }


def audit_counts(stack: Stack) -> dict[str, int]:
    return {
        "usage miscounts": stack.count(_MISCOUNTED_USAGE),
        "delivery miscounts": stack.count(_MISCOUNTED_DELIVERIES),
    }


def sabotage(
    stack: Stack, saboteur: Saboteur, senders: list[Future], rng: random.Random
) -> Counter[str]:
    """Faults come in rounds, each with one of every kind, until every job is finished.

    A project is left waiting if it has work through a whole round, and none of it finishes.
    """
    names = [name for name in vars(Saboteur) if not name.startswith("_")]
    began, faults, waiting = time.monotonic(), Counter(), {}
    for rounds in count(1):
        for name in rng.sample(names, len(names)):
            time.sleep(rng.uniform(0.5, 2))
            getattr(saboteur, name)()
        is_all_sent = all(sender.done() for sender in senders)
        progress = stack.sql(_PROGRESS)
        before, waiting = waiting, {key: done for key, done, total in progress if done < total}
        stalled = before.items() & waiting.items()
        faults.update({"projects left waiting": len(stalled), **audit_counts(stack)})
        finished = f"{sum(done for _, done, _ in progress):,} jobs finished"
        print(
            f"{time.monotonic() - began:4.0f} s: {rounds * len(names)} faults, {finished}",
            flush=True,
        )
        if is_all_sent and len(stalled) == len(waiting):
            break
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while stack.count("deliveries WHERE due_at IS NOT NULL") and time.monotonic() < deadline:
        time.sleep(1)
    print(f"{stack.count('jobs WHERE attempts > 1'):,} jobs were claimed more than once")
    return faults


def run(
    stack: Stack,
    saboteur: Saboteur,
    receivers: dict[str, Receiver],
    job_count: int,
    input_of: InputOf,
    rng: random.Random,
) -> Counter[str]:
    port, is_over = stack.http.base_url.port, Event()
    keys = {project: stack.new_key(project) for project in receivers}
    for project, receiver in receivers.items():
        receiver.events = deque(maxlen=0)  # The audit needs only their ids.
        receiver.subscribe(Client(stack.url, keys[project]))
    shares = [range(job_count)[n : n + 2 * _BATCH] for n in range(0, job_count, 2 * _BATCH)]
    with ThreadPoolExecutor(_SENDERS + len(keys)) as pool:
        feeds = {project: pool.submit(follow, port, key, is_over) for project, key in keys.items()}
        senders = [pool.submit(send, port, keys[project_of(s[0])], input_of, s) for s in shares]
        try:
            others = sabotage(stack, saboteur, senders, rng)
        finally:
            is_over.set()
    accepted = {seed: id for sender in senders for seed, id in sender.result().items()}
    faults = audit_jobs(stack, accepted, input_of)
    faults.update(others)
    faults.update(audit_counts(stack))
    for project, receiver in receivers.items():
        faults.update(audit_events(stack, project, receiver, feeds[project].result()))
    return faults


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
        "max_backlog": options.jobs,
        "webhook_allowed_networks": LOOPBACK,
    }
    with (
        Postgres() as postgres,
        Redis() as redis,
        ExitStack() as receiving,
        TemporaryDirectory() as folder,
        Stack(Path(folder), postgres.new_database(), broker_url=redis.url, **settings) as stack,
    ):
        stack.start_api()
        receivers = {name: receiving.enter_context(Receiver()) for name in dict.fromkeys(_TURNS)}
        saboteur = Saboteur(stack, postgres, redis, list(receivers.values()), rng)
        faults = run(stack, saboteur, receivers, options.jobs, input_of, rng)
    print(f"{options.jobs:,} jobs:", ", ".join(f"{n} {fault}" for fault, n in faults.items()))
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
