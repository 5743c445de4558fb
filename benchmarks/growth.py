"""Whether a request slows down behind a backlog, a player's many entries, or many waiters."""

from collections.abc import Callable
from contextlib import ExitStack
from socket import create_connection

from benchmarks.common import compare, distributed, report, taking_turns
from camelcards.broker import BACKLOG_QUEUE, SINGLES_QUEUE
from camelcards.jobs.lost_messages import LostMessageDetector
from camelcards.runtime import Runtime
from camelcards.service.sweep import recover_expired_leases
from camelcards.settings import Settings
from tests.support.samples import EXAMPLE
from tests.support.stack import Stack

_BACKLOG = 9000
_ENTRIES = 300
_WAITERS = 500


def measure() -> None:
    with distributed() as few, distributed() as many:
        for stack, scale in ((few, 1), (many, 10)):
            stack.start_api()
            for _ in range(scale * _BACKLOG // 1000):
                stack.client.submit_batch([("input", EXAMPLE)] * 1000)
        for name, action in {
            "A submission": _submit,
            "A sweep": _sweep,
            "/metrics": _scrape,
        }.items():
            _tenfold(f"{name}, behind {_BACKLOG:,} jobs", action(few), action(many))
        _waiters(few, many)
    with distributed() as stack:
        stack.start_all().client.create_board("board", kind="winnings")
        entries = _entering(stack, "few", _ENTRIES), _entering(stack, "many", 10 * _ENTRIES)
        _tenfold(f"An entry and its answer, after {_ENTRIES} entries", *entries)


def _tenfold(name: str, small: Callable[[], object], large: Callable[[], object]) -> None:
    before, after = taking_turns(small, large)
    report(name, f"{before:.1f} ms; with ten times as many, {after:.1f}")
    compare("the ratio", after / before, at_most=2)


def _submit(stack: Stack) -> Callable[[], object]:
    return lambda: stack.http.post("/v1/jobs", content=EXAMPLE).raise_for_status()


def _scrape(stack: Stack) -> Callable[[], object]:
    return lambda: stack.http.get("/metrics").raise_for_status()


def _sweep(stack: Stack) -> Callable[[], object]:
    runtime = Runtime(Settings(**stack.settings))
    queues = [LostMessageDetector(runtime, queue) for queue in (SINGLES_QUEUE, BACKLOG_QUEUE)]
    return lambda: (recover_expired_leases(runtime), [queue.republish() for queue in queues])


def _entering(stack: Stack, player: str, earlier: int) -> Callable[[], object]:
    for bid in range(earlier):
        stack.client.enter("board", player, f"AAAAA {bid}")
    bids = iter(range(earlier, 10**9))

    def enter() -> None:
        assert stack.client.enter("board", player, f"AAAAA {next(bids)}", wait=60).answers

    return enter


def _waiters(crowded: Stack, quiet: Stack) -> None:
    """With no worker, so that they go on waiting."""
    ids = [row.id for row in crowded.sql(f"SELECT id FROM jobs LIMIT {_WAITERS}")]
    other = quiet.client.submit(EXAMPLE).id
    with ExitStack() as waiting:
        for job_id in ids:
            connection = create_connection(("127.0.0.1", crowded.http.base_url.port))
            request = f"GET /v1/jobs/{job_id}?wait=60 HTTP/1.1\r\nHost: localhost\r\n\r\n"
            waiting.enter_context(connection).sendall(request.encode())
        idle, busy = taking_turns(
            lambda: quiet.client.job(other), lambda: crowded.client.job(ids[0])
        )
    report("Reading a job", f"{idle:.1f} ms when idle, {busy:.1f} beside {_WAITERS} waiters")
    compare("the ratio", busy / idle, at_most=2)
