"""What one project's crowd of heavy requests costs the API's memory, and another project."""

import asyncio
import multiprocessing
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from multiprocessing.synchronize import Event
from statistics import median
from typing import Any, NamedTuple

import aiohttp
import httpx
import psutil

from benchmarks import inputs
from benchmarks.common import MODES, compare, report, seconds
from benchmarks.ranks import fill_board
from tests.support.samples import EXAMPLE
from tests.support.stack import Stack

_SECONDS = 6
_PLAYERS = 100_000


class Caller(NamedTuple):
    """Repeats one request: a POST if it has a body."""

    path: str
    body: Any = None
    pause: float = 0


def measure() -> None:
    for mode, start in MODES.items():
        with start() as stack:
            stack.key = stack.new_key()
            stack.start_all()
            large = f"/v1/jobs/{stack.client.submit(inputs.large(1_000_000), wait=60).id}"
            assert stack.http.get(large, params={"wait": 60}).json()["status"] == "succeeded"
            fill_board(stack, _PLAYERS)
            actions = _other_projects_actions(stack)
            _watch(stack, actions, 2)
            idle, _, _ = _watch(stack, actions, _SECONDS)
            report(f"{mode}, idle: {', '.join(actions)}", _milliseconds(idle))
            for name, crowd in _crowds(stack, large).items():
                with crowd:
                    crowded, api, children = _watch(stack, actions, _SECONDS)
                report(f"Beside {name}", _milliseconds(crowded))
                for action, busy, quiet in zip(actions, crowded, idle, strict=True):
                    compare(f"{action}, over idle", busy / quiet, at_most=5)
                compare(f"the API's MB (its children: {children:.0f} more)", api, at_most=500)


def _crowds(stack: Stack, large: str) -> dict[str, AbstractContextManager[None]]:
    downloads = [f"{large}/input", f"{large}/hands.csv", f"{large}/hands.csv?order=-part2"]
    standings = f"/v1/boards/of-{_PLAYERS}/standings.csv"
    events, check = "/v1/events?type=claim.judged&wait=30", {"part": 2, "answer": 1}
    repeating = partial(_repeating, stack)
    return {
        "51 downloads that are never read": _unread(stack, downloads * 17),
        "8 standings.csv of 100,000 players": repeating([Caller(standings)] * 8),
        "8 checks of a million hands": repeating([Caller(f"{large}/checks", check)] * 8),
        "900 idle waits for events, and 8 jobs a second": repeating(
            [Caller(events)] * 900 + [Caller("/v1/jobs", {"input": EXAMPLE}, pause=1 / 8)]
        ),
        "16 searches by name": repeating([Caller("/v1/jobs?name=absent")] * 16),
    }


def _other_projects_actions(stack: Stack) -> dict[str, Callable[[], object]]:
    headers = {"Authorization": f"Bearer {stack.new_key('other')}"}
    http = httpx.Client(base_url=stack.url, headers=headers, timeout=90)
    [small] = inputs.realistic(1)
    job = f"/v1/jobs/{http.post('/v1/jobs?wait=60', content=small).json()['id']}"
    batch, check = {"inputs": [{"input": EXAMPLE}] * 10}, {"part": 2, "answer": 1}
    return {
        "read": lambda: http.get(job).raise_for_status(),
        "batch": lambda: http.post("/v1/batches", json=batch).raise_for_status(),
        "check": lambda: http.post(f"{job}/checks", json=check).raise_for_status(),
    }


def _watch(
    stack: Stack, actions: dict[str, Callable[[], object]], duration: float
) -> tuple[list[float], float, float]:
    """The median seconds of each action, and the most megabytes of the API and of its children."""
    rounds, own, children, end = [], 0, 0, time.monotonic() + duration
    while time.monotonic() < end:
        rounds.append([seconds(action) for action in actions.values()])
        api, *others = map(_resident_bytes, stack.api.family())
        own, children = max(own, api), max(children, sum(others))
        time.sleep(0.1)
    return [median(each) for each in zip(*rounds, strict=True)], own / 1e6, children / 1e6


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.NoSuchProcess:
        return 0


def _milliseconds(times: list[float]) -> str:
    return ", ".join(f"{1000 * each:.1f}" for each in times) + " ms"


@contextmanager
def _unread(stack: Stack, paths: list[str]) -> Iterator[None]:
    address = "127.0.0.1", stack.http.base_url.port
    headers = f"Host: localhost\r\nAuthorization: Bearer {stack.key}\r\n"
    with ExitStack() as held:
        clients = [held.enter_context(socket.create_connection(address, 60)) for _ in paths]
        for client, path in zip(clients, paths, strict=True):
            client.sendall(f"GET {path} HTTP/1.1\r\n{headers}\r\n".encode())
        assert {client.recv(12) for client in clients} == {b"HTTP/1.1 200"}
        yield


@contextmanager
def _repeating(stack: Stack, callers: list[Caller]) -> Iterator[None]:
    """The crowd has a process of its own, or it would hold up the stopwatch."""
    context = multiprocessing.get_context("spawn")
    started, over = context.Event(), context.Event()
    arguments = stack.url, stack.key, callers, started, over
    crowd = context.Process(target=_crowd, args=arguments)
    crowd.start()
    try:
        assert started.wait(60), "The crowd did not start."
        yield
    finally:
        over.set()
        crowd.join()
    assert crowd.exitcode == 0, "A request of the crowd failed."


def _crowd(url: str, key: str, callers: list[Caller], started: Event, over: Event) -> None:
    async def repeat(session: aiohttp.ClientSession, path: str, body: Any, pause: float) -> None:
        while True:
            async with session.request("POST" if body else "GET", path, json=body) as reply:
                async for _ in reply.content.iter_any():
                    pass
            await asyncio.sleep(pause)

    async def everyone() -> None:
        headers, connector = {"Authorization": f"Bearer {key}"}, aiohttp.TCPConnector(limit=0)
        session = aiohttp.ClientSession(
            url, headers=headers, connector=connector, raise_for_status=True
        )
        async with session, asyncio.TaskGroup() as group:
            tasks = [group.create_task(repeat(session, *each)) for each in callers]
            await asyncio.sleep(3)
            started.set()
            while not over.is_set():
                await asyncio.sleep(0.1)
            for task in tasks:
                task.cancel()

    asyncio.run(everyone())
