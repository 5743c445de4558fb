"""What the requests of one process share, and how they run blocking work off the event loop."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request, Response
from sqlalchemy import Connection

from camelcards.boards.races.judging import ClaimResult, ReceivedClaim
from camelcards.errors import DatabaseUnavailable, NotFound, unwrap
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.projects import Project
from camelcards.schemas.jobs import Batch, JobOrBatch
from camelcards.service import play
from camelcards.service.submit import Submission, accept
from camelcards_api.access.key_cache import KeyCache
from camelcards_api.access.site import Site
from camelcards_api.concurrency.batcher import Batcher, BoardKey
from camelcards_api.concurrency.cache import Cache
from camelcards_api.concurrency.hint_pool import HintPool
from camelcards_api.concurrency.limiter import FairLimiter
from camelcards_api.concurrency.long_poll import LongPoller
from camelcards_api.http.request_metrics import RequestMetrics

P = ParamSpec("P")
T = TypeVar("T")

_LARGE_INPUT_BYTES = 256 * 1024


class AppState:
    def __init__(self, runtime: Runtime, allow_anonymous: bool) -> None:
        self.runtime = runtime
        self.site = Site(runtime.settings, allow_anonymous)
        self.keys = KeyCache(runtime)
        # Players' tokens, views and inputs are batched as writes are, because a hall of 300 that
        # starts together waits over twice as long without it.
        self.batcher = Batcher(runtime)
        self.long_poller = LongPoller(runtime)
        self.request_metrics = RequestMetrics()
        self.response_cache: Cache[Response] = Cache(max_size=128)

        # Heavy work, by what it uses up. One project gets at most half of each.
        self.reads = FairLimiter(4)
        self.writes = FairLimiter(4)
        self.processes = FairLimiter(4)
        self.downloads = FairLimiter(128)
        self.hints = HintPool(runtime, self.processes)

        # Short writes have their own threads, so that waiting for a lock delays no read.
        self._write_threads = CapacityLimiter(8)

    async def submit(self, submission: Submission[JobOrBatch], wait: float = 0) -> JobOrBatch:
        """Store a job or batch, and wait for up to `wait` seconds for it to finish."""
        started_at, project, entry = time.monotonic(), submission.project, submission.entry
        if submission.kind is Batch or len(submission.inputs[0].content) > _LARGE_INPUT_BYTES:
            # In the batcher, these would delay the small jobs.
            work = unwrap(*await self.writes.run(project.key, accept, self.runtime, [submission]))
        else:
            board = BoardKey(project.key, entry.slug) if entry else None
            work = await self.batcher.run(accept, submission, board)
        assert isinstance(work, submission.kind)
        # The client must learn that its work was accepted, even if the wait fails.
        with suppress(DatabaseUnavailable, NotFound):
            return await self.long_poller.wait_until_finished(project, work, started_at, wait)
        return work

    async def judge(
        self, claim: ReceivedClaim, wait: float = 0, *, unless_busy: bool = False
    ) -> ClaimResult:
        """Judge a claim. If it is wrong, start its hint, and wait for up to `wait` seconds."""
        project_key = claim.project.key
        result = await self.batcher.run(play.judge, claim, BoardKey(project_key, claim.slug))
        verdict = await self.hints.verdict_with_hint(
            project_key, result, wait, unless_busy=unless_busy
        )
        return result._replace(verdict=verdict)

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query that reads a few rows by an index."""
        return await to_thread.run_sync(partial(self._read, query, *args, **kwargs))

    async def slow_read(
        self,
        query: Callable[Concatenate[Connection, Project, P], T],
        project: Project,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run a query whose cost grows with the data, when it is the project's turn."""
        return await self.reads.run(project.key, self._read, query, project, *args, **kwargs)

    async def write(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Make a small change in one transaction."""
        write = partial(self.runtime.transact, change, *args, **kwargs)
        return await to_thread.run_sync(write, limiter=self._write_threads)

    async def slow_write(
        self,
        use_case: Callable[Concatenate[Runtime, Project, P], T],
        project: Project,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run a long change that opens its own transactions, when it is the project's turn."""
        return await self.writes.run(project.key, use_case, self.runtime, project, *args, **kwargs)

    async def slow_transaction(
        self,
        change: Callable[Concatenate[Transaction, Project, P], T],
        project: Project,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Make a large change in one transaction, when it is the project's turn."""
        write = partial(self.runtime.transact, change, project, *args, **kwargs)
        return await self.writes.run(project.key, write)

    def _read(
        self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self.runtime.database.reading() as connection:
            return query(connection, *args, **kwargs)


def app_state(request: Request) -> AppState:
    """Return the shared state. As a FastAPI dependency, this would slow every request."""
    state: AppState = request.app.state.shared
    return state
