"""make chaos: score many jobs while everything breaks, then count the lost, doubled and wrong."""

import argparse
import json
import logging
import random
import sys
import time
from collections import Counter, deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from benchmarks.audit import FeedSummary, audit
from benchmarks.saboteur import LEASE_SECONDS, Saboteur
from benchmarks.workload import PROJECTS, Workload, event_types, project_of, requests_of
from camelcards.client import Client
from tests.support.receiver import LOOPBACK, Receiver
from tests.support.servers import Postgres, Redis
from tests.support.stack import Stack

_SENDERS = 32
_PATIENCE_SECONDS = 300
_PROGRESS = """SELECT project_key, sum(succeeded + failed), sum(unfinished)
               FROM usage GROUP BY project_key"""


def call(
    connection: HTTPConnection, key: str, path: str, document: object = None, seed: int = 0
) -> dict:
    """Repeat the request until it succeeds. This client leaves the cores to the service."""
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


def send(port: int, key: str, workload: Workload, share: range) -> dict[int, str]:
    """Return the id that each request was accepted under, by the number of its first job."""
    accepted = {}
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for numbers in requests_of(share):
            jobs = [{"name": str(n), "input": workload.input_of(n)} for n in numbers]
            # Waiting for the batch spreads the submissions over the whole run and all its faults.
            batch = "/v1/batches?wait=10", {"inputs": jobs}
            path, document = ("/v1/jobs", jobs[0]) if len(jobs) == 1 else batch
            accepted[numbers[0]] = call(connection, key, path, document, numbers[0])["id"]
    return accepted


def follow(port: int, key: str, is_over: Event) -> FeedSummary:
    """Read a project's feed, until the run is over and no more events come."""
    summary, cursor = FeedSummary(), ""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        while True:
            was_over = is_over.is_set()
            feed = call(connection, key, f"/v1/events?limit=1000&wait=1{cursor}")
            summary.add([event["id"] for event in feed["items"]])
            cursor = f"&cursor={feed['next_cursor']}"
            if was_over and not feed["items"]:
                return summary
            if len(feed["items"]) < 1000:
                time.sleep(0.2)


def sabotage(
    stack: Stack, saboteur: Saboteur, senders: list[Future], pause: float, rng: random.Random
) -> int:
    """Cause faults in rounds, each with one of every kind, until every job is finished.

    Returns how often a project had work through a whole round, and none of it finished.
    """
    names = [name for name in vars(Saboteur) if not name.startswith("_")]
    began, left_waiting, waiting = time.monotonic(), 0, {}
    for rounds in count(1):
        for name in rng.sample(names, len(names)):
            time.sleep(pause * rng.uniform(0.4, 1.6))
            getattr(saboteur, name)()
        is_all_sent = all(sender.done() for sender in senders)
        progress = stack.sql(_PROGRESS)
        before, waiting = waiting, {key: done for key, done, unfinished in progress if unfinished}
        stalled = before.items() & waiting.items()
        left_waiting += len(stalled)
        finished, taken = int(sum(done for _, done, _ in progress)), time.monotonic() - began
        print(
            f"{taken:4.0f} s: {rounds * len(names)} faults, {finished:,} jobs finished"
            f" ({finished / taken:.0f} a second)",
            flush=True,
        )
        if is_all_sent and len(stalled) == len(waiting):
            break
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while stack.count("deliveries WHERE due_at IS NOT NULL") and time.monotonic() < deadline:
        time.sleep(1)
    return left_waiting


def run(
    stack: Stack,
    saboteur: Saboteur,
    receivers: dict[str, Receiver],
    workload: Workload,
    pause: float,
    rng: random.Random,
) -> Counter[str]:
    port, is_over = stack.http.base_url.port, Event()
    keys = {project: stack.new_key(project) for project in receivers}
    for project, receiver in receivers.items():
        receiver.events = deque(maxlen=0)  # The audit needs only their ids.
        receiver.subscribe(Client(stack.url, keys[project]), types=event_types(project))
    with ThreadPoolExecutor(_SENDERS + len(keys)) as pool:
        feeds = {project: pool.submit(follow, port, key, is_over) for project, key in keys.items()}
        senders = [
            pool.submit(send, port, keys[project_of(share[0])], workload, share)
            for share in workload.shares()
        ]
        try:
            left_waiting = sabotage(stack, saboteur, senders, pause, rng)
        finally:
            is_over.set()
            for sender in senders:
                sender.cancel()
    accepted = {number: id for sender in senders for number, id in sender.result().items()}
    summaries = {project: feed.result() for project, feed in feeds.items()}
    print("Checking every job and event", flush=True)
    faults = audit(stack.settings["database_url"], workload, accepted, summaries, receivers)
    faults["projects left waiting"] = left_waiting
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(prog="make chaos ARGS=")
    parser.add_argument("--jobs", type=int, default=200_000)
    parser.add_argument("--hands", type=int, default=5, help="in each job")
    parser.add_argument("--pause", type=float, default=2, help="mean seconds between faults")
    parser.add_argument("--seed", type=int, default=7)
    options = parser.parse_args()
    logging.getLogger("camelcards").setLevel(logging.ERROR)
    rng, workload = random.Random(options.seed), Workload(options.jobs, options.hands)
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
        receivers = {name: receiving.enter_context(Receiver()) for name in PROJECTS}
        saboteur = Saboteur(stack, postgres, redis, list(receivers.values()), rng)
        faults = run(stack, saboteur, receivers, workload, options.pause, rng)
    print(f"{options.jobs:,} jobs:", ", ".join(f"{n} {fault}" for fault, n in faults.items()))
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
