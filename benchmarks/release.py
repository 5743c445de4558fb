"""This code beside an installed release, in turns: rates, waiting, disk, deleting and reading."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from statistics import median
from uuid import uuid4

from benchmarks import inputs
from benchmarks.common import (
    compare,
    distributed,
    embedded,
    medians_in_turn,
    report,
    seconds,
    taking_turns,
)
from benchmarks.throughput import (
    enter_one_by_one,
    idle_time,
    score_in_batches,
    score_one_by_one,
    warmed_up,
)
from camelcards.client import Filters
from tests.support.stack import Stack

_JOBS = 2000
_SIZE = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
           WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"""


@contextmanager
def _both(new_stack: Callable[..., Stack], released: str) -> Iterator[list[Stack]]:
    with ExitStack() as stacks:
        yield [warmed_up(stacks.enter_context(new_stack(each))) for each in (None, released)]


def _show(name: str, unit: str, figures: list[float], **target: float) -> None:
    ours, theirs = figures
    report(name, f"{ours:,.4g} {unit}, and the release {theirs:,.4g}")
    if target:
        compare("ours over the release's", ours / theirs, **target)


def _batches(stack: Stack, count: int = _JOBS) -> float:
    return count / seconds(score_in_batches, stack, inputs.realistic(count))


def _singles(stack: Stack, count: int = _JOBS) -> float:
    port = stack.http.base_url.port
    return count / seconds(score_one_by_one, stack, port, "jobs", inputs.realistic(count))


def _entries(stack: Stack) -> float:
    slug = stack.client.create_board(str(uuid4()), kind="winnings", reset="daily").slug
    return 1000 / seconds(enter_one_by_one, stack, slug, inputs.realistic(1000))


def _lone_job(stacks: list[Stack]) -> list[float]:
    times = [[idle_time(stack, text) for stack in stacks] for text in inputs.realistic(100)]
    return [median(each) for each in zip(*times, strict=True)]


def measure_rates(released: str) -> None:
    inputs.realistic(_JOBS)
    with _both(distributed, released) as stacks:
        _show("A lone job's answer", "ms", _lone_job(stacks), at_most=0.7)
        _show("In batches", "jobs/s", medians_in_turn(stacks, _batches), at_least=2)
        _show("A request each", "jobs/s", medians_in_turn(stacks, _singles), at_least=1.6)
        _show("Entries on a board", "a second", medians_in_turn(stacks, _entries), at_least=0.9)
    with _both(embedded, released) as stacks:
        _show("Embedded, a lone job's answer", "ms", _lone_job(stacks), at_most=1)
        for name, way in (("in batches", _batches), ("a request each", _singles)):
            rates = medians_in_turn(stacks, partial(way, count=500))
            _show(f"Embedded, {name}", "jobs/s", rates, at_least=1)


def measure_storage(released: str) -> None:
    with _both(distributed, released) as stacks:
        for stack in stacks:
            _batches(stack)
        sizes = [float(stack.sql(_SIZE)[0][0]) / _JOBS / 1000 for stack in stacks]
        _show("Disk for a job", "KB", sizes, at_most=1 / 3)
        scan = "SELECT sum(bid * part2_rank) FROM hands"
        scans = taking_turns(*(partial(stack.sql, scan) for stack in stacks), rounds=3)
        _show("A SQL scan of 2,000,000 hands", "ms", scans)
        _get(stacks, "The export of those", lambda _: "/v1/hands.csv", rounds=3)
        _pages(stacks, 1000, rounds=100)
        named = Filters(name="input")
        deletions = [seconds(stack.client.delete_jobs, named) for stack in stacks]
        _show("Deleting 2,000 jobs", "s", deletions, at_most=1 / 3)
        _pages(stacks, 1_000_000, rounds=9)
        compare("peak megabytes of any one process", stacks[0].peak_megabytes(), at_most=500)


def _pages(stacks: list[Stack], hands: int, rounds: int) -> None:
    ids = {stack: stack.client.submit(inputs.large(hands), wait=600).id for stack in stacks}
    for order in ("line", "-line", "part1", "-part2"):
        page = f"hands?order={order}&cursor={hands // 2}"
        _get(stacks, f"A page of {hands:,} by {order}", partial(_path, ids, page), rounds)
    for order in ("line", "-part2"):
        export = partial(_path, ids, f"hands.csv?order={order}")
        _get(stacks, f"The export of {hands:,} by {order}", export, rounds // 3)


def _path(ids: dict[Stack, object], tail: str, stack: Stack) -> str:
    return f"/v1/jobs/{ids[stack]}/{tail}"


def _get(stacks: list[Stack], name: str, path_of: Callable[[Stack], str], rounds: int) -> None:
    def download(stack: Stack) -> None:
        with stack.http.stream("GET", path_of(stack)) as reply:
            assert reply.is_success
            assert sum(map(len, reply.iter_raw()))

    times = taking_turns(*(partial(download, stack) for stack in stacks), rounds=rounds)
    _show(name, "ms", times, at_most=1.25)
