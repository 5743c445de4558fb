"""Whoever sent a request, and the ways in which a route can act for them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar
from uuid import UUID

from anyio import CapacityLimiter, to_thread
from fastapi import Request
from sqlalchemy import Connection

from camelcards.errors import DatabaseAway, NotFound
from camelcards.jobs import queries
from camelcards.jobs.submit import Submission
from camelcards.runtime import Runtime
from camelcards.schemas.jobs import Batch, Job, Work
from camelcards_api.threads import Threads
from camelcards_api.waiting import Watcher

P = ParamSpec("P")
T = TypeVar("T")


class Caller:
    def __init__(self, request: Request, name: str) -> None:
        """`name` tells one API key from another without giving it away."""
        self.request, self.name = request, name
        self.runtime: Runtime = request.app.state.runtime
        self.threads: Threads = request.app.state.threads
        self._watcher: Watcher = request.app.state.watcher

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def on_a_connection() -> T:
            with self.runtime.database.reading() as connection:
                return query(connection, *args, **kwargs)

        return await to_thread.run_sync(on_a_connection)

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def in_a_transaction() -> T:
            with self.runtime.database.writing(
                freeing=self.request.method == "DELETE"
            ) as connection:
                return change(connection, *args, **kwargs)

        return await to_thread.run_sync(in_a_transaction, limiter=self.threads.writers)

    async def run(
        self, action: Callable[Concatenate[Runtime, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Something that owns its transactions."""
        return await self._in(self.threads.writers, partial(action, self.runtime, *args, **kwargs))

    async def compute(
        self, check: Callable[Concatenate[Runtime, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._in(self.threads.checks, partial(check, self.runtime, *args, **kwargs))

    async def submit(self, submission: Submission[Work], wait: float = 0) -> Work:
        return await self.follow(await self.threads.accept(submission), wait)

    async def follow(self, accepted: Work, wait: float) -> Work:
        """Accepted work is reported as accepted, whatever happens during the wait."""
        with suppress(DatabaseAway, NotFound):
            return await self._once_finished(accepted, wait)
        return accepted

    async def job(self, job_id: UUID, wait: float = 0) -> Job:
        return await self._once_finished(await self.read(queries.get_job, job_id), wait)

    async def batch(self, batch_id: UUID, wait: float = 0) -> Batch:
        return await self._once_finished(await self.read(queries.get_batch, batch_id), wait)

    async def _once_finished(self, work: Work, seconds: float) -> Work:
        if work.finished or not seconds:
            return work
        await self._watcher.wait(work.id, seconds)
        if isinstance(work, Job):
            return await self.read(queries.get_job, work.id)
        return await self.read(queries.get_batch, work.id)

    async def _in(self, threads: CapacityLimiter, action: Callable[[], T]) -> T:
        return await to_thread.run_sync(action, limiter=threads)
