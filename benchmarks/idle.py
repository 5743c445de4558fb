"""Whether a message that finds no work costs more as jobs and projects pile up."""

import time
from statistics import median

from benchmarks import load
from benchmarks.common import compare, distributed, report, settle, spread
from benchmarks.filling import create_projects, fill, insert_jobs, numbers
from tests.support.processes import eventually
from tests.support.samples import EXAMPLE
from tests.support.stack import Stack

_JOBS_A_PROJECT = 1000
_MESSAGES, _ROUNDS = 500, 5


def measure(size: int = 1_000_000) -> None:
    """Wake an idle worker beside SIZE stored jobs, 1,000 to a project, and beside none."""
    projects = max(1, size // _JOBS_A_PROJECT)
    with distributed() as empty, distributed() as full:
        for stack in (empty, full):
            stack.worker = stack.start_worker(concurrency=1)
        _fill(full, size, projects)
        rounds = [(_milliseconds(empty), _milliseconds(full)) for _ in range(_ROUNDS)]
    none, many = zip(*rounds, strict=True)
    report("A message, with nothing stored", spread(none, "ms", digits=2))
    report(f"With {size:,} jobs of {projects:,} projects", spread(many, "ms", digits=2))
    compare("full over empty", median(many) / median(none), at_most=2)


def _fill(stack: Stack, jobs: int, projects: int) -> None:
    """Each project also sends a real job, so that the queue knows it as one that has had work."""
    stack.start_api()
    load.seconds_to_score(stack, [load.job(k, EXAMPLE) for k in create_projects(stack, projects)])
    stack.api.stop()
    values = {"key": f"{load.newest_key(stack)} + n", "project_key": f"2 + n % {projects}"}
    fill(stack, numbers(jobs) + insert_jobs(stack, "numbers", **values))


def _milliseconds(stack: Stack) -> float:
    """The worker is frozen while the messages are sent, so that only its own time counts."""
    settle()
    stack.worker.freeze()
    load.send_messages(stack.redis.url, _MESSAGES)
    logged, start = stack.worker.log, time.perf_counter()
    stack.worker.resume()
    eventually(lambda: not stack.redis.client.llen(load.QUEUE))
    taken = time.perf_counter() - start
    assert "ERROR" not in stack.worker.log.removeprefix(logged), stack.worker.log
    return 1000 * taken / _MESSAGES
