"""Jobs a second from HTTP to stored rows, and how soon a single job is answered."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from statistics import median, quantiles
from uuid import uuid4

import psycopg

import camelcards
from benchmarks import inputs
from benchmarks.common import MODES, compare, distributed, embedded, report, seconds
from camelcards.infra.database.hand_chunks import COPY, binary_copy_data
from tests.support.processes import Process, eventually, free_port
from tests.support.samples import ROOT
from tests.support.stack import Stack

_ROUNDS = 3
_TURNS_FOR_KEYS = 30
_BATCH = 250
_SENDERS = 32
_WARM_UP = 8


def measure() -> None:
    kinds = {
        "Textbook service": _textbook,
        "Raw binary COPY from two connections": _raw_copy,
        "camelcards, in batches": _in_batches,
        "camelcards, a request for each job": _one_by_one,
    }
    # Taking turns spreads any drift in the machine's speed over them all.
    rates = {name: [] for name in kinds}
    for _ in range(_ROUNDS):
        for name, jobs_a_second in kinds.items():
            with distributed() as stack:
                rates[name].append(jobs_a_second(stack))
    for name, each in rates.items():
        report(name, f"{median(each):.1f} jobs/s ({min(each):.1f} to {max(each):.1f})")
    textbook, copy, batches, singles = map(median, rates.values())
    compare("batches over the textbook", batches / textbook, at_least=20)
    report("  batches over raw COPY", f"{batches / copy:.2f}")
    compare("a request each over the textbook", singles / textbook, at_least=20)
    compare("a request each over batches", singles / batches, at_least=0.6)
    with embedded() as stack:
        report("Embedded, in batches", f"{_in_batches(stack):.1f} jobs/s")
    with distributed() as stack:
        _overtaking(stack)


def measure_keys() -> None:
    """Many short turns on two services that stay up, since the cost is far below the drift."""
    texts = inputs.realistic(400)
    with distributed() as keyed, distributed() as keyless:
        stacks = warmed_up(keyed), warmed_up(keyless, with_key=False)
        ratios = []
        for turn in range(_TURNS_FOR_KEYS):
            taken = {
                stack: seconds(score_one_by_one, stack, stack.http.base_url.port, "jobs", texts)
                for stack in (stacks if turn % 2 else stacks[::-1])
            }
            ratios.append(taken[keyless] / taken[keyed])
    low, middle, high = quantiles(ratios)
    report("A request for each job, the middle half of the turns", f"{low:.2f} to {high:.2f}")
    compare("with a stored key over without", middle, at_least=0.95)


def warmed_up(stack: Stack, with_key: bool = True) -> Stack:
    if with_key:
        # By the stack's own command, which may be a release with another schema.
        creating = stack.start("key", "create")
        assert creating.wait() == 0
        stack.key = re.search(r"cck_\w+", creating.log)[0]
    stack.start_all()
    for job in [stack.client.submit(text) for text in inputs.realistic(_WARM_UP)]:
        stack.client.job(job.id, wait=60)
        stack.client.delete(job.id)
    return stack


def send_batches(stack: Stack, texts: list[str]) -> list[object]:
    return [
        stack.client.submit_batch(("input", text) for text in texts[start : start + _BATCH]).id
        for start in range(0, len(texts), _BATCH)
    ]


def score_in_batches(stack: Stack, texts: list[str]) -> None:
    for batch_id in send_batches(stack, texts):
        assert stack.client.batch(batch_id, wait=600).finished


def score_one_by_one(stack: Stack, port: int, jobs_table: str, texts: list[str]) -> None:
    _post_and_wait(stack, port, jobs_table, [("/v1/jobs", text) for text in texts])


def enter_one_by_one(stack: Stack, slug: str, texts: list[str]) -> None:
    """Each for a new player."""
    requests = [(f"/v1/boards/{slug}/entries?player={uuid4()}", text) for text in texts]
    _post_and_wait(stack, stack.http.base_url.port, "jobs", requests)


def _post_and_wait(
    stack: Stack, port: int, jobs_table: str, requests: list[tuple[str, str]]
) -> None:
    # The standard library's client, because the senders share the cores with the service.
    headers = {"Content-Type": "text/plain", "Authorization": f"Bearer {stack.key}"}

    def send(share: list[tuple[str, str]]) -> None:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for path, text in share:
                connection.request("POST", path, text, headers)
                response = connection.getresponse()
                assert (response.status, bool(response.read())) == (202, True)

    with ThreadPoolExecutor(_SENDERS) as pool:
        list(pool.map(send, [requests[start::_SENDERS] for start in range(_SENDERS)]))
    while stack.count(f"{jobs_table} WHERE status IN ('queued', 'running')"):
        time.sleep(0.05)


def _verify(stack: Stack, texts: list[str], prefix: str = "") -> None:
    stored = stack.sql(f"SELECT part1, part2 FROM {prefix}jobs")
    assert sorted(map(tuple, stored)) == sorted(map(inputs.answers, texts))
    [[rows, winnings]] = stack.sql(f"SELECT count(*), sum(bid * part2_rank) FROM {prefix}hands")
    assert (rows, winnings) == (1000 * len(texts), sum(part2 for _, part2 in stored))


def _in_batches(stack: Stack) -> float:
    texts = inputs.realistic(2000)
    taken = seconds(score_in_batches, warmed_up(stack), texts)
    _verify(stack, texts)
    return len(texts) / taken


def _one_by_one(stack: Stack) -> float:
    texts = inputs.realistic(2000)
    taken = seconds(score_one_by_one, warmed_up(stack), stack.http.base_url.port, "jobs", texts)
    _verify(stack, texts)
    return len(texts) / taken


def _textbook(stack: Stack) -> float:
    texts, port, python = inputs.realistic(_WARM_UP + 100), free_port(), [sys.executable, "-m"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("CELERY_")} | {
        "DATABASE_URL": stack.settings["database_url"].replace(
            "postgresql:", "postgresql+psycopg:"
        ),
        "BROKER_URL": stack.settings["broker_url"],
    }
    options = {"cwd": ROOT, "env": environment}
    subprocess.run([*python, "benchmarks.textbook"], check=True, **options)
    api = [*python, "uvicorn", "benchmarks.textbook:api", "--port", port, "--no-access-log"]
    worker = [*python, "celery", "-A", "benchmarks.textbook.worker", "worker", "--concurrency", 2]
    processes = [Process(api, stack.folder / "api", **options)]
    try:
        processes.append(Process(worker, stack.folder / "worker", **options))
        processes[0].wait_for_log("Uvicorn running")
        score_one_by_one(stack, port, "textbook_jobs", texts[:_WARM_UP])
        taken = seconds(score_one_by_one, stack, port, "textbook_jobs", texts[_WARM_UP:])
    finally:
        for process in processes:
            process.kill()
    _verify(stack, texts, "textbook_")
    return (len(texts) - _WARM_UP) / taken


def _raw_copy(stack: Stack) -> float:
    """The same arrays into the same table, prepared beforehand, with a commit every 25 jobs."""
    hands = [camelcards.score(text).hands.columns for text in inputs.realistic(2000)]
    payloads = [
        b"".join(binary_copy_data(dict(enumerate(hands[start : start + 25], start))))
        for start in range(0, len(hands), 25)
    ]

    def copy(share: list[bytes]) -> None:
        with psycopg.connect(stack.settings["database_url"], autocommit=True) as connection:
            for payload in share:
                with connection.cursor().copy(COPY) as stream:
                    stream.write(payload)

    with ThreadPoolExecutor(2) as pool:
        taken = seconds(lambda: list(pool.map(copy, [payloads[0::2], payloads[1::2]])))
    assert stack.count("hands") == 1000 * len(hands)
    return len(hands) / taken


def _answer(stack: Stack, text: str) -> None:
    answers = stack.client.submit(text, wait=60).answers
    assert (answers.part1, answers.part2) == inputs.answers(text)


def measure_latency() -> None:
    for mode, new_stack in MODES.items():
        with new_stack() as stack:
            warmed_up(stack)
            times = [idle_time(stack, text) for text in inputs.realistic(300)]
        slowest = quantiles(times, n=100)[-1]
        report(f"Submit to answer, {mode}", f"median {median(times):.1f} ms, 99th {slowest:.0f} ms")


def idle_time(stack: Stack, text: str) -> float:
    inputs.answers(text)  # So that it is not worked out while the clock runs.
    time.sleep(0.05)
    return 1000 * seconds(_answer, stack, text)


def _overtaking(stack: Stack) -> None:
    texts = inputs.realistic(2000)
    stack.start_api()
    batch_ids = send_batches(stack, texts)
    stack.start_worker()
    eventually(lambda: stack.count("jobs WHERE status = 'succeeded'"))
    single = seconds(_answer, stack, texts[0])
    backlog = single + seconds(lambda: [stack.client.batch(each, wait=600) for each in batch_ids])
    report("One job behind 2,000 in batches", f"{single * 1000:.0f} ms of {backlog:.1f} s")
    compare("its share of the backlog's time", single / backlog, at_most=0.1)
