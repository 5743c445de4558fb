"""Work out the mistakes behind wrong claims, after their verdicts have gone out.

One takes a hundred times as long as its verdict. In a thread it would hold the GIL against every
request, so it runs in a child process; not on a worker, since a race needs none. The claims' rows
are the queue: whoever reads one that has no diagnosis asks for it, so a restart loses nothing.
"""

import asyncio
import contextvars
import logging
import os
from asyncio import FIRST_COMPLETED
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process, to_thread

from camelcards.boards.races.hints import WrongAnswer, store_hint, stored_hint_or_input
from camelcards.boards.races.judging import ClaimResult
from camelcards.checker.findings import Explanation
from camelcards.errors import DatabaseUnavailable
from camelcards.runtime import Runtime
from camelcards.schemas.boards import Verdict
from camelcards_api.hint_process import explain

log = logging.getLogger("camelcards.api")

_Diagnosis = asyncio.Task[list[Explanation] | None]

_MOST_PROCESSES = 4
# More than a class can send at once, and few enough to work out in about two seconds.
_LONGEST_QUEUE_WORTH_WAITING_IN = 40


class Diagnoser:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._turn = CapacityLimiter(min(os.cpu_count() or 1, _MOST_PROCESSES))
        self._under_way: dict[WrongAnswer, _Diagnosis] = {}
        self._rush = asyncio.Event()

    async def verdict_with_hint(
        self, result: ClaimResult, wait: float, *, unless_rushed: bool = False
    ) -> Verdict:
        """Start the claim's diagnosis, and if the board gives hints, wait for it.

        `unless_rushed` is for callers who did not ask to wait: a long queue lets them go at once.
        """
        if result.wrong_answer is None:
            return result.verdict
        diagnosis = self._start(result.wrong_answer)
        if result.verdict.explanations is None:
            return result.verdict
        interruptions = [asyncio.create_task(self._rush.wait())] if unless_rushed else []
        try:
            hint = await _result_of(diagnosis, wait, *interruptions)
        finally:
            for each in interruptions:
                each.cancel()
        # The claim has counted, so its verdict goes out even without the hint.
        fields = {"explanations": hint or [], "pending": hint is None}
        return result.verdict.model_copy(update=fields)

    async def catch_up(self, wrong_answers: Iterable[WrongAnswer], wait: float = 0) -> bool:
        """Whether the wait has brought something new to read."""
        tasks = [self._start(wrong_answer) for wrong_answer in wrong_answers]
        return bool(tasks and wait and (await asyncio.wait(tasks, timeout=wait))[0])

    def _start(self, wrong_answer: WrongAnswer) -> _Diagnosis:
        if wrong_answer not in self._under_way:
            work = self._work_out(wrong_answer)
            self._under_way[wrong_answer] = asyncio.create_task(work, context=contextvars.Context())
            self._gauge_the_queue()
        return self._under_way[wrong_answer]

    def _gauge_the_queue(self) -> None:
        if len(self._under_way) > _LONGEST_QUEUE_WORTH_WAITING_IN:
            self._rush.set()
        else:
            self._rush.clear()

    async def _work_out(self, wrong_answer: WrongAnswer) -> list[Explanation] | None:
        try:
            async with self._turn:
                found = await to_thread.run_sync(stored_hint_or_input, self._runtime, wrong_answer)
                if isinstance(found, bytes):
                    found = await to_process.run_sync(
                        explain, found, wrong_answer.part, wrong_answer.answer
                    )
                    await to_thread.run_sync(
                        self._runtime.transact, store_hint, wrong_answer, found
                    )
                return found
        except (DatabaseUnavailable, BrokenWorkerProcess, OSError) as failure:
            log.warning("A claim's mistakes will be worked out later: %r", failure)
            return None
        finally:
            del self._under_way[wrong_answer]
            self._gauge_the_queue()


async def _result_of(
    task: _Diagnosis, wait: float, *interruptions: asyncio.Task[Any]
) -> list[Explanation] | None:
    if wait:
        # A server that is stopping cancels its requests, but this one's claim has counted.
        with suppress(asyncio.CancelledError):
            await asyncio.wait([task, *interruptions], timeout=wait, return_when=FIRST_COMPLETED)
    return task.result() if task.done() and not task.cancelled() else None
