"""Compute the hints for wrong claims in child processes, after their verdicts have been sent.

A hint takes a hundred times as long as a verdict. A thread would hold the GIL, and a race must
work without a Celery worker. Reading a claim that has no hint starts one, so a restart loses none.
"""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process, to_thread

from camelcards.boards.races.hints import WrongAnswer, store_hint, stored_hint_or_input
from camelcards.boards.races.judging import ClaimResult
from camelcards.checker.findings import Explanation
from camelcards.errors import DatabaseUnavailable
from camelcards.infra.runtime import Runtime
from camelcards.schemas.boards import Verdict
from camelcards_api.concurrency.cache import Cache
from camelcards_api.concurrency.check_process import run_check
from camelcards_api.concurrency.limiter import FairLimiter, TooBusy

log = logging.getLogger("camelcards.api")

_Hint = list[Explanation] | None

# More hints than one school class asks for at once. They take about two seconds.
_BUSY_QUEUE_LENGTH = 40


class HintPool:
    def __init__(self, runtime: Runtime, processes: FairLimiter) -> None:
        self._runtime = runtime
        self._processes = processes
        # Finished hints are in the database.
        self._running: Cache[_Hint] = Cache(keep=lambda _: False)
        self._busy = asyncio.Event()

    async def verdict_with_hint(
        self, project_key: int, result: ClaimResult, wait: float, *, unless_busy: bool = False
    ) -> Verdict:
        """Start the claim's hint, and if the board gives hints, wait for it.

        With `unless_busy`, a long queue ends the wait. It is for clients that did not ask to wait.
        """
        if result.wrong_answer is None:
            return result.verdict
        task = self._start(project_key, result.wrong_answer)
        if result.verdict.explanations is None:
            return result.verdict
        if wait:
            busy = [asyncio.create_task(self._busy.wait())] if unless_busy else []
            # A stopping server cancels its requests, but this claim has counted and needs a reply.
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task, *busy], timeout=wait, return_when=asyncio.FIRST_COMPLETED)
            for waiter in busy:
                waiter.cancel()
        hint = task.result() if task.done() and not task.cancelled() else None
        fields = {"explanations": hint or [], "pending": hint is None}
        return result.verdict.model_copy(update=fields)

    async def compute_missing(
        self, project_key: int, wrong_answers: Iterable[WrongAnswer], wait: float = 0
    ) -> bool:
        """Start these answers' hints, and return whether any was finished within `wait`."""
        tasks = [self._start(project_key, wrong) for wrong in wrong_answers]
        return bool(tasks and wait and (await asyncio.wait(tasks, timeout=wait))[0])

    def _start(self, project_key: int, wrong: WrongAnswer) -> asyncio.Task[_Hint]:
        task = self._running.start(wrong, partial(self._compute, project_key, wrong))
        if len(self._running) > _BUSY_QUEUE_LENGTH:
            self._busy.set()
        return task

    async def _compute(self, project_key: int, wrong: WrongAnswer) -> _Hint:
        try:
            async with self._processes.slot(project_key):
                found = await to_thread.run_sync(stored_hint_or_input, self._runtime, wrong)
                if isinstance(found, bytes):
                    # The slot is the limit, in place of anyio's own.
                    check = await to_process.run_sync(
                        run_check, found, wrong.part, wrong.answer, limiter=CapacityLimiter(1)
                    )
                    found = check.explanations
                    await to_thread.run_sync(self._runtime.transact, store_hint, wrong, found)
                return found
        except (DatabaseUnavailable, TooBusy, BrokenWorkerProcess, OSError) as failure:
            log.warning("A claim's mistakes will be worked out later: %r", failure)
            return None
        finally:
            # This hint is still counted as running.
            if len(self._running) - 1 <= _BUSY_QUEUE_LENGTH:
                self._busy.clear()
