"""Heavy work is bounded, shared among projects, and dropped when its caller hangs up."""

import asyncio
import socket
import threading
import time
from contextlib import AsyncExitStack

import psutil
import pytest
import uvicorn
from starlette.requests import ClientDisconnect

from camelcards.errors import NotFound
from camelcards.jobs import exports
from camelcards.jobs.queries import find_job
from camelcards.projects import DEFAULT_PROJECT
from camelcards.service.delete import delete_job
from camelcards_api.concurrency import checks
from camelcards_api.concurrency.limiter import MAX_WAITING, FairLimiter, TooBusy, current_receive
from camelcards_api.http import problems, send_timeout, upload_limits
from camelcards_api.state import AppState
from tests.support.direct import call, submit_job
from tests.support.samples import EXAMPLE


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


class Holders:
    """Tasks that keep their slots until they are cancelled."""

    def __init__(self, limiter):
        self.limiter, self.served = limiter, []

    async def start(self, project_keys):
        tasks = [asyncio.create_task(self._hold(key)) for key in project_keys]
        await settle()
        return tasks

    async def _hold(self, key):
        async with self.limiter.slot(key):
            self.served.append(key)
            await asyncio.Event().wait()


def connected_caller():
    """Set the event to hang up."""
    has_left = asyncio.Event()

    async def receive():
        await has_left.wait()
        return {"type": "http.disconnect"}

    current_receive.set(receive)
    return has_left


def test_busy_projects_leave_slots_to_the_next():
    async def run():
        holders = Holders(FairLimiter(4))
        await holders.start([1] * 30 + [2] * 30 + [3, 4])
        return holders.served.copy()

    assert asyncio.run(run()) == [1, 1, 2, 3]


def test_waiting_projects_take_turns():
    async def run():
        limiter, served = FairLimiter(1), []

        async def work(key):
            await limiter.run(key, lambda: served.append(key))

        async with limiter.slot(9):
            waiting = asyncio.gather(*map(work, [1, 1, 1, 2, 2, 3]))
            await settle()
        await waiting
        return served

    assert asyncio.run(run()) == [1, 2, 3, 1, 2, 1]


def test_a_full_queue_refuses_its_own_project_only_and_empties_when_callers_leave():
    async def run():
        holders = Holders(FairLimiter(1))
        first, *waiting, refused = await holders.start([1] * (MAX_WAITING // 2 + 2))
        [other] = await holders.start([2])
        assert not any(each.done() for each in (*waiting, other))
        for each in (*waiting, first):
            each.cancel()
        await settle()
        assert holders.served == [1, 2]
        return refused.exception()

    refusal = asyncio.run(run())
    assert isinstance(refusal, TooBusy)
    reply = problems.problem_response(problems.describe(refusal))
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")


def test_waiting_work_is_dropped_and_a_running_thread_keeps_its_slot():
    async def run():
        limiter, has_left = FairLimiter(1), connected_caller()
        has_begun, may_end, done = threading.Event(), threading.Event(), []
        running = asyncio.create_task(limiter.run(1, lambda: has_begun.set() or may_end.wait(60)))
        waiting = asyncio.create_task(limiter.run(1, lambda: done.append("dropped")))
        await until(has_begun.is_set)
        has_left.set()
        with pytest.raises(ClientDisconnect):
            await waiting
        holders = Holders(limiter)
        await holders.start([2])
        assert not holders.served
        may_end.set()
        assert await running
        await settle()
        return done, holders.served.copy()

    assert asyncio.run(run()) == ([], [2])


def endless_check(_content, _part, _answer, started):
    started.write_text(str(psutil.Process().pid))
    threading.Event().wait()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_check_passes_another_projects_and_is_killed_when_its_caller_leaves(
    runtime, monkeypatch, tmp_path
):
    job, started = submit_job(runtime, EXAMPLE), tmp_path / "started"

    async def run():
        app, has_left = AppState(runtime, allow_anonymous=False), connected_caller()

        def check(ranking):
            return checks.check_job(app, DEFAULT_PROJECT, job.id, lambda: (1, 6440, ranking))

        await Holders(app.processes).start([2] * 8)
        assert (await check(None)).correct
        monkeypatch.setattr(checks, "run_check", endless_check)
        endless = asyncio.create_task(check(started))
        await until(lambda: started.exists() and started.read_text())
        has_left.set()
        with pytest.raises(ClientDisconnect):
            await endless
        assert not psutil.pid_exists(int(started.read_text()))

    asyncio.run(run())


def test_a_client_that_reads_nothing_is_disconnected(monkeypatch):
    monkeypatch.setattr(send_timeout, "SEND_TIMEOUT_SECONDS", 0.05)

    async def app(_scope, _receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": bytes(64 * 1024 * 1024)})

    async def run():
        protocol = send_timeout.SendTimeoutProtocol
        server = uvicorn.Server(uvicorn.Config(app, http=protocol, lifespan="off", log_config=None))
        async with AsyncExitStack() as held:
            listener = held.enter_context(socket.create_server(("127.0.0.1", 0)))
            serving = asyncio.create_task(server.serve([listener]))
            client = held.enter_context(socket.create_connection(listener.getsockname()))
            client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            state = server.server_state
            await until(lambda: state.total_requests and not state.connections)
            server.should_exit = True
            await serving

    asyncio.run(run())


def test_an_input_is_read_in_pieces_and_breaks_off_if_its_job_is_deleted(runtime, monkeypatch):
    monkeypatch.setattr(exports, "_BYTES_IN_A_STEP", 7)
    text = "\ufeff" + EXAMPLE
    job = call(runtime, find_job, submit_job(runtime, text).id)
    pieces = list(exports.export_input(runtime, job))
    assert (b"".join(pieces), max(map(len, pieces))) == (text.encode(), 7)
    broken = exports.export_input(runtime, job)
    next(broken)
    call(runtime, delete_job, job.id)
    with pytest.raises(NotFound):
        next(broken)


@pytest.mark.parametrize("path", ["/v1/jobs.csv", "/v1/hands.csv"])
def test_a_long_download_is_not_taken_for_a_stalled_upload(new_service, monkeypatch, path):
    service = new_service()
    service.client.submit(EXAMPLE, wait=60)
    whole, jobs_in_steps = service.http.get(path).text, exports._jobs_in_steps

    def slowly(*arguments):
        time.sleep(0.3)
        return jobs_in_steps(*arguments)

    monkeypatch.setattr(exports, "_jobs_in_steps", slowly)
    monkeypatch.setattr(upload_limits, "STALL_SECONDS", 0.1)
    assert service.http.get(path).text == whole
