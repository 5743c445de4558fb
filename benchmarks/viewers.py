"""What a hall full of people watching one board costs everyone else."""

import asyncio
import multiprocessing
import statistics
import time
from multiprocessing.synchronize import Event

import aiohttp

from benchmarks.common import MODES, compare, report, seconds
from tests.support.samples import EXAMPLE
from tests.support.stack import Stack

_POLL_SECONDS = 3
_TIMED_SECONDS = 6
_PLAYERS = 32


def measure(size: int = 300) -> None:
    """Read a job while SIZE viewers poll a board."""
    for mode, start in MODES.items():
        with start() as stack:
            stack.start_all()
            stack.client.create_board("hall", kind="race", public=True)
            stack.client.add_players("hall", [f"Player {n}" for n in range(_PLAYERS)])
            unrelated = f"/v1/jobs/{stack.client.submit(EXAMPLE, wait=60).id}"
            idle = _times(stack, unrelated)
            watched = _times_while_watched(stack, unrelated, size)
        for label, times in (("idle", idle), (f"{size} viewers", watched)):
            slow = statistics.quantiles(times, n=20)[-1]
            figures = f"{statistics.median(times) * 1000:.1f} ms, {slow * 1000:.1f} ms"
            report(f"{mode}, {label}: median, 95th percentile", figures)
        ratio = statistics.median(watched) / statistics.median(idle)
        compare("reading a job, watched against idle", ratio, at_most=2)


def _times(stack: Stack, path: str) -> list[float]:
    times, end = [], time.monotonic() + _TIMED_SECONDS
    while time.monotonic() < end:
        times.append(seconds(lambda: stack.http.get(path).raise_for_status()))
        time.sleep(0.013)
    return times


def _times_while_watched(stack: Stack, path: str, viewers: int) -> list[float]:
    """The viewers have a process of their own, or they would hold up the stopwatch."""
    context = multiprocessing.get_context("spawn")
    seated, over = context.Event(), context.Event()
    hall = context.Process(target=_hall, args=(f"{stack.url}/boards/hall", viewers, seated, over))
    hall.start()
    try:
        assert seated.wait(60), "The viewers did not start."
        times = _times(stack, path)
    finally:
        over.set()
        hall.join()
    assert hall.exitcode == 0, "A viewer failed."
    return times


def _hall(url: str, viewers: int, seated: Event, over: Event) -> None:
    async def view(seat: int) -> None:
        """As live.js does, on a connection of its own."""
        await asyncio.sleep(_POLL_SECONDS * seat / viewers)
        headers: dict[str, str] = {}
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            while not over.is_set():
                async with session.get(url, headers=headers) as reply:
                    await reply.read()
                    headers["If-None-Match"] = reply.headers["ETag"]
                if seat == viewers - 1:
                    seated.set()
                await asyncio.sleep(_POLL_SECONDS)

    async def everyone() -> None:
        await asyncio.gather(*map(view, range(viewers)))

    asyncio.run(everyone())
