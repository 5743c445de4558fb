"""How routes reach the service without blocking the event loop."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Concatenate, ParamSpec, TypeVar
from uuid import UUID

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from sqlalchemy import Connection

from camelcards.errors import DatabaseAway, NotFound
from camelcards.jobs import lookup
from camelcards.jobs.service import Service
from camelcards.resources.jobs import Batch, Job
from camelcards_api.waiting import Watcher

P = ParamSpec("P")
T = TypeVar("T")
Work = TypeVar("Work", Job, Batch)

_LARGE_INPUT_BYTES = 256 * 1024


class Backend:
    def __init__(self, service: Service) -> None:
        self.service = service
        self._jobs = Watcher(lambda ids: self.read(lookup.unfinished_jobs, ids))
        self._batches = Watcher(lambda ids: self.read(lookup.unfinished_batches, ids))
        # Each kind of work has threads of its own, so that none can crowd out another. Long
        # computations get just one: more would only fight over the GIL.
        self._writers = CapacityLimiter(8)
        self._large_inputs = CapacityLimiter(1)
        self._checks = CapacityLimiter(1)

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def on_a_connection() -> T:
            with self.service.database.reading() as connection:
                return query(connection, *args, **kwargs)

        return await to_thread.run_sync(on_a_connection)

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def in_a_transaction() -> T:
            with self.service.database.writing() as connection:
                return change(connection, *args, **kwargs)

        return await to_thread.run_sync(in_a_transaction, limiter=self._writers)

    async def submit(self, action: Callable[[Service], T], bytes_to_parse: int = 0) -> T:
        """Run something that queues jobs, and so owns its transaction."""
        threads = self._large_inputs if bytes_to_parse > _LARGE_INPUT_BYTES else self._writers
        return await to_thread.run_sync(action, self.service, limiter=threads)

    async def compute(self, check: Callable[[Service], T]) -> T:
        return await to_thread.run_sync(check, self.service, limiter=self._checks)

    async def job(self, job_id: UUID, wait: float = 0) -> Job:
        job = await self.read(lookup.get_job, job_id)
        return await self._wait_for(job, self._jobs, lookup.get_job, wait)

    async def batch(self, batch_id: UUID, wait: float = 0) -> Batch:
        batch = await self.read(lookup.get_batch, batch_id)
        return await self._wait_for(batch, self._batches, lookup.get_batch, wait)

    # Accepted work is reported as accepted, whatever happens during the wait.

    async def accepted_job(self, job: Job, wait: float) -> Job:
        with suppress(DatabaseAway, NotFound):
            return await self._wait_for(job, self._jobs, lookup.get_job, wait)
        return job

    async def accepted_batch(self, batch: Batch, wait: float) -> Batch:
        with suppress(DatabaseAway, NotFound):
            return await self._wait_for(batch, self._batches, lookup.get_batch, wait)
        return batch

    def stop_waiting(self) -> None:
        self._jobs.close()
        self._batches.close()

    async def _wait_for(
        self, work: Work, watcher: Watcher, get: Callable[[Connection, UUID], Work], seconds: float
    ) -> Work:
        if work.finished or not seconds:
            return work
        await watcher.wait(work.id, seconds)
        return await self.read(get, work.id)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


TheBackend = Annotated[Backend, Depends(_backend)]
