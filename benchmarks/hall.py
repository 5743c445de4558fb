"""A hall of players, with their pages open, who all start together and all claim together."""

import asyncio
import random
import re
import time
from collections.abc import Awaitable, Iterable
from datetime import UTC, datetime

import aiohttp

import camelcards
from benchmarks import inputs
from benchmarks.common import MODES, compare, report, warmed_up
from camelcards.client import PlayerLink
from tests.support.buggy import Solver
from tests.support.processes import eventually
from tests.support.stack import Stack

_SLUG = "hall"
_MISTAKE = "joker_ties_as_jack"


def measure(size: int = 300) -> None:
    """Run a race of SIZE players."""
    for mode, new_stack in MODES.items():
        with new_stack() as stack:
            report(mode, f"{size} players")
            asyncio.run(_race(warmed_up(stack), size))


class _Player:
    def __init__(self, http: aiohttp.ClientSession, link: PlayerLink, is_right: bool) -> None:
        self._http, self._link, self._is_right = http, link, is_right
        self._token = {"Authorization": f"Bearer {link.token}"}
        self.input = ""

    async def keep_page_open(self) -> None:
        """As live.js does."""
        await asyncio.sleep(random.uniform(0, 2))
        seconds, tag = 2, None
        while True:
            asked = {"If-None-Match": tag} if tag else {}
            async with self._http.get(f"/play/{self._link.token}", headers=asked) as page:
                if page.status == 200:
                    seconds = int(re.search(r'data-refresh="(\d+)"', await page.text())[1])
                    tag = page.headers.get("ETag")
            await asyncio.sleep(seconds)

    async def fetch_input(self) -> None:
        async with self._http.get("/v1/play/input", headers=self._token) as reply:
            self.input = await reply.text()

    def solve(self) -> None:
        right = camelcards.score(self.input)
        self._answers = {1: right.part1, 2: right.part2}
        if not self._is_right:
            wrong = Solver(1, "ties_as_poker"), Solver(2, _MISTAKE)
            self._answers = {each.part: each.total(self.input) for each in wrong}

    async def claim(self) -> None:
        sent = {"part": 2, "answer": self._answers[2]}
        async with self._http.post("/v1/play/claims", json=sent, headers=self._token) as reply:
            assert (await reply.json())["correct"] == self._is_right

    async def await_hint(self) -> None:
        async with self._http.get("/v1/play?wait=60", headers=self._token) as reply:
            [claim] = (await reply.json())["claims"]
        assert (_MISTAKE in claim["mistakes"]) != self._is_right

    async def claim_through_a_key(self) -> None:
        sent = {"player": self._link.player, "part": 1, "answer": self._answers[1]}
        async with self._http.post(f"/v1/boards/{_SLUG}/claims", json=sent) as reply:
            verdict = await reply.json()
        is_explained = bool(verdict["explanations"] or verdict.get("pending"))
        assert verdict["correct"] == self._is_right != is_explained


async def _race(stack: Stack, count: int) -> None:
    client, texts = stack.client, inputs.realistic(count)
    client.create_board(_SLUG, kind="race", hints=True, opens_at=datetime(9000, 1, 1, tzinfo=UTC))
    links = client.add_players(_SLUG, [f"Player {number}" for number in range(count)])

    def settle() -> None:
        eventually(lambda: stack.count("jobs WHERE finished_at IS NULL") == 0)

    key = {"Authorization": f"Bearer {stack.key}"}
    unlimited = aiohttp.TCPConnector(limit=0, force_close=True)
    async with aiohttp.ClientSession(
        stack.url, connector=unlimited, headers=key, raise_for_status=True
    ) as http:

        async def submit(text: str) -> None:
            async with http.post("/v1/jobs", data=text) as reply:
                await reply.read()

        settle()
        ordinary = await _together("Ordinary submissions, until accepted", map(submit, texts))
        settle()
        players = [_Player(http, link, number % 2 == 0) for number, link in enumerate(links)]
        async with asyncio.TaskGroup() as pages:
            opened = [pages.create_task(player.keep_page_open()) for player in players]
            await asyncio.sleep(3)
            await asyncio.to_thread(client.update_board, _SLUG, opens_at=datetime.now(UTC))
            await _together("Inputs, at the start", (each.fetch_input() for each in players))
            await asyncio.to_thread(lambda: [player.solve() for player in players])
            await asyncio.sleep(3)
            verdicts = await _together("Verdicts, half wrong", (each.claim() for each in players))
            compare("over ordinary submissions", verdicts / ordinary, at_most=3)
            await _together("Their hints, after that", (each.await_hint() for each in players))
            through_a_key = (each.claim_through_a_key() for each in players)
            verdicts = await _together("Verdicts through a key", through_a_key)
            compare("over ordinary submissions", verdicts / ordinary, at_most=3)
            for page in opened:
                page.cancel()


async def _together(what: str, requests: Iterable[Awaitable[None]]) -> float:
    start = time.perf_counter()
    await asyncio.gather(*requests)
    took = time.perf_counter() - start
    report(f"  {what}", f"the last after {took:.2f} s")
    return took
