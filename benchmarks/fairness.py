"""Whether one project's work holds up another's."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from statistics import quantiles

from sqlalchemy import func, select

from benchmarks import inputs, load
from benchmarks.common import MODES, compare, distributed, report, warmed_up
from benchmarks.filling import create_projects
from benchmarks.ranks import fill_board
from camelcards.client import Filters
from camelcards.errors import unwrap
from camelcards.infra.database.tables import jobs
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.schemas.jobs import Batch, Job
from camelcards.service.submit import Input, Submission, accept
from tests.support.processes import eventually
from tests.support.samples import EXAMPLE
from tests.support.stack import Stack

_QUEUED, _LATECOMERS = 3000, 50
_FLOOD_SECONDS = 5
_LARGE_HANDS = 1_000_000
_ENTRIES = 50_000
_HANDS_OF_TEN = (100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)
_BYTES_OF_EACH = 15_000_000
# A job's fixed cost, as the bytes of input that take as long.
_OVERHEAD_BYTES = 3000
_PROJECTS, _JOBS_OF_EACH = 1000, 3
_BACKLOGS = (1000, 100_000)


def measure() -> None:
    """Flood one project and time another, share the workers, and empty Redis."""
    for mode, new_stack in MODES.items():
        report(mode, "")
        for singly in (False, True):
            with new_stack() as stack:
                _behind_a_backlog(stack, singly)
        with new_stack() as stack:
            _floods(warmed_up(stack))
        with new_stack() as stack:
            _shares(stack)
        with new_stack() as stack:
            _many_projects(warmed_up(stack))
    _redis_emptied()


def _queue(stack: Stack, project: Project, texts: list[str], singly: bool = False) -> None:
    """Store jobs before the service starts, since an embedded one would begin to score them."""
    runtime = Runtime(Settings(**stack.settings))
    with closing(runtime.database):
        for start in range(0, len(texts), 1000):
            some = [Input(text.encode()) for text in texts[start : start + 1000]]
            singles = [Submission(project, Job, [each]) for each in some]
            for outcome in accept(
                runtime, singles if singly else [Submission(project, Batch, some)]
            ):
                unwrap(outcome)


def _behind_a_backlog(stack: Stack, singly: bool) -> None:
    texts, key = inputs.realistic(_LATECOMERS), stack.new_key("b")
    # A tenth more, for those that are scored before B begins.
    _queue(stack, DEFAULT_PROJECT, texts * (_QUEUED * 11 // 10 // _LATECOMERS), singly)
    requests = [load.job(key, text) for text in texts] if singly else [load.batch(key, texts)]
    stack.start_all()
    eventually(lambda: stack.count("jobs WHERE status = 'succeeded'"))
    load.send(stack.url, requests)
    of_a, of_b = "jobs WHERE project_key = 1", "jobs WHERE project_key = 2"
    eventually(lambda: stack.count(f"{of_b} AND status = 'succeeded'") == len(texts))
    began, ended = f"SELECT min(created_at) FROM {of_b}", f"SELECT max(finished_at) FROM {of_b}"
    queued = stack.count(f"{of_a} AND (finished_at IS NULL OR finished_at > ({began}))")
    passed = stack.count(f"{of_a} AND finished_at > ({began}) AND finished_at <= ({ended})")
    name = f"  B's {len(texts)} behind A's {queued:,}, {'singly' if singly else 'in batches'}"
    report(name, f"done after {passed:,} of A's")
    compare("  as a share of A's", passed / queued, at_most=0.1)


def _floods(stack: Stack) -> None:
    [text], large = inputs.realistic(1), inputs.large(_LARGE_HANDS)
    lone_job = load.job(stack.new_key("b"), text, wait=60)
    job_time = {each: _scoring_time(stack, each) for each in (text, large)}

    def beside(activity: Callable[[], object]) -> list[float]:
        times = []
        with ThreadPoolExecutor(1) as pool, load.connect(stack.url) as connection:
            running = pool.submit(activity)
            while not running.done() or len(times) < 2:
                time.sleep(0.05)
                start = time.perf_counter()
                assert json.loads(load.post(connection, lone_job))["status"] == "succeeded"
                times.append(1000 * (time.perf_counter() - start))
            running.result()
        return times

    def flood(request: load.Request, senders: int) -> None:
        first_key, deadline = load.newest_key(stack), time.monotonic() + _FLOOD_SECONDS

        def repeat() -> Iterable[load.Request]:
            while time.monotonic() < deadline:
                yield request

        load.send_shares(stack.url, [repeat() for _ in range(senders)])
        load.drain(stack, first_key)

    def delete() -> None:
        stack.http.delete(f"/v1/boards/of-{_ENTRIES}", timeout=600).raise_for_status()
        stack.client.delete_jobs(Filters(name="input"))

    idle = _percentile_95(beside(partial(time.sleep, _FLOOD_SECONDS)))
    report("  B's lone job, on an idle service", f"95th {idle:.0f} ms")
    fill_board(stack, _ENTRIES)
    for name, activity, one_job in (
        ("batches", partial(flood, load.batch(stack.key, [text] * 250, wait=60), 4), text),
        ("single jobs", partial(flood, load.job(stack.key, text), load.SENDERS), text),
        ("large inputs", partial(flood, load.job(stack.key, large, wait=60), 4), large),
        ("deletions", delete, text),
    ):
        times = beside(activity)
        busy = _percentile_95(times)
        report(f"  while A floods with {name}", f"95th {busy:.0f} ms, of {len(times)} jobs")
        limit = 5 * idle + job_time[one_job]
        compare(f"  over 5 times idle plus a job of A's ({limit:.0f} ms)", busy / limit, at_most=1)


def _percentile_95(times: list[float]) -> float:
    return quantiles(times, n=20, method="inclusive")[-1]


def _scoring_time(stack: Stack, text: str) -> float:
    job = stack.client.submit(text, wait=600)
    return 1000 * (job.finished_at - job.started_at).total_seconds()


def _shares(stack: Stack) -> None:
    for number, hands in enumerate(_HANDS_OF_TEN, 2):
        stack.new_key(f"of-{hands}")
        text = inputs.large(hands)
        count = _BYTES_OF_EACH // (len(text) + _OVERHEAD_BYTES)
        _queue(stack, Project(number, may_manage=True), [text] * count)
    stack.start_all()
    out_of_work = "(SELECT 1 FROM usage GROUP BY project_key HAVING sum(unfinished) = 0) AS done"
    while not stack.count(out_of_work):
        time.sleep(0.25)
    last_start = select(func.max(jobs.c.started_at)).group_by(jobs.c.project_key)
    with stack.database.reading() as connection:
        # The window ends when the first project has nothing left to start.
        end = min(connection.scalars(last_start.having(func.count() == func.count(jobs.c.part1))))
        columns = jobs.c["project_key", "input_size", "started_at", "finished_at"]
        scored = select(*columns).where(jobs.c.started_at <= end, jobs.c.finished_at.is_not(None))
        # Jobs that were leased together have one start, and share one worker's time.
        groups = defaultdict(list)
        for job in connection.execute(scored):
            groups[job.started_at].append(job)
    used = Counter()
    for start, group in groups.items():
        taken = (max(job.finished_at for job in group) - start).total_seconds()
        weights = [job.input_size + _OVERHEAD_BYTES for job in group]
        for job, weight in zip(group, weights, strict=True):
            used[job.project_key] += taken * weight / sum(weights)
    shares = [used[key] / used.total() for key, _ in enumerate(_HANDS_OF_TEN, 2)]
    window = (end - min(groups)).total_seconds()
    report(
        f"  Ten projects' shares of {window:.1f} s, smallest inputs first",
        " ".join(f"{share:.1%}" for share in shares),
    )
    compare("  the furthest from equal", max(abs(10 * each - 1) for each in shares), at_most=0.2)


def _many_projects(stack: Stack) -> None:
    texts = inputs.realistic(_JOBS_OF_EACH)
    requests = [load.job(key, text) for key in create_projects(stack, _PROJECTS) for text in texts]
    rate = len(requests) / load.seconds_to_score(stack, requests)
    report(f"  {_PROJECTS:,} projects with {_JOBS_OF_EACH} jobs each", f"{rate:.0f} jobs/s")


def _redis_emptied() -> None:
    small, large = map(_seconds_to_resume, _BACKLOGS)
    # Each depends on where in the sweeper's two seconds the loss falls.
    compare("seconds later behind the larger", large - small, at_most=2)


def _seconds_to_resume(backlog: int) -> float:
    """The worker starts after the loss, so that all of the backlog is there to be lost."""
    with distributed() as stack:
        redis = stack.redis.client
        stack.start_api()
        load.send(stack.url, load.batches(stack.key, [EXAMPLE] * backlog), senders=1)
        kilobytes = redis.info("memory")["used_memory"] / 1000
        redis.flushall()
        start = time.perf_counter()
        stack.start_worker()
        eventually(lambda: stack.count("jobs WHERE status = 'succeeded'"))
        taken = time.perf_counter() - start
    report(
        f"Redis emptied behind {backlog:,} jobs",
        f"held {kilobytes:,.0f} KB, resumed in {taken:.1f} s",
    )
    return taken
