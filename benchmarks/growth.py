"""Whether requests and sweeps slow down as jobs, entries, deliveries and waiters pile up."""

from collections.abc import Callable
from contextlib import ExitStack
from socket import create_connection

from benchmarks.common import compare, distributed, report, taking_turns
from benchmarks.ranks import fill_board
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.service.sweep import Sweeper
from tests.support.receiver import LOOPBACK, Receiver
from tests.support.samples import EXAMPLE
from tests.support.stack import Stack

_BACKLOG = 9000
_ENTRIES = 300
_WAITERS = 500
_KEPT_ENTRIES = (3000, 300_000)
_DELIVERIES = (100, 1_000_000)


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
    _idle_sweep()
    _pending_deliveries()


def _idle_sweep() -> None:
    """Retention has nothing to delete: every job is old, but is an entry of a board."""
    with distributed() as few, distributed() as many:
        for stack, count in zip((few, many), _KEPT_ENTRIES, strict=True):
            stack.start_api()
            fill_board(stack, count)
            stack.api.stop()
            stack.settings["retention_days"] = 1e-6
        _grown("An idle sweep with retention", _KEPT_ENTRIES, "entries", _sweep(few), _sweep(many))
        assert (few.count("jobs"), many.count("jobs")) == _KEPT_ENTRIES


def _pending_deliveries() -> None:
    """With no worker, so that they stay pending."""
    with Receiver() as receiver, distributed() as few, distributed() as many:
        for stack, count in zip((few, many), _DELIVERIES, strict=True):
            stack.settings["webhook_allowed_networks"] = LOOPBACK
            stack.start_api()
            receiver.subscribe(stack.client)
            stack.sql(
                "INSERT INTO events (id, type, created_at, data) SELECT gen_random_uuid(),"
                f" 'job.succeeded', now(), '{{}}' FROM generate_series(1, {count})"
            )
            stack.sql(
                "INSERT INTO deliveries"
                " (webhook_key, event_key, event_id, status, queued_at, due_at)"
                " SELECT webhooks.key, events.key, events.id, 'pending', now(), now()"
                " FROM webhooks, events"
            )
            stack.sql("ANALYZE")
        _grown("/metrics", _DELIVERIES, "pending deliveries", _scrape(few), _scrape(many))


def _grown(name: str, sizes: tuple[int, int], things: str, *actions: Callable[[], object]) -> None:
    before, after = taking_turns(*actions)
    report(f"{name}, {sizes[0]:,} {things}", f"{before:.1f} ms; with {sizes[1]:,}, {after:.1f}")
    compare("the ratio", after / before, at_most=2)


def _tenfold(name: str, small: Callable[[], object], large: Callable[[], object]) -> None:
    before, after = taking_turns(small, large)
    report(name, f"{before:.1f} ms; with ten times as many, {after:.1f}")
    compare("the ratio", after / before, at_most=2)


def _submit(stack: Stack) -> Callable[[], object]:
    return lambda: stack.http.post("/v1/jobs", content=EXAMPLE).raise_for_status()


def _scrape(stack: Stack) -> Callable[[], object]:
    return lambda: stack.http.get("/metrics").raise_for_status()


def _sweep(stack: Stack) -> Callable[[], object]:
    return Sweeper(Runtime(Settings(**stack.settings)))._sweep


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
