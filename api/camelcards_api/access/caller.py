"""Whoever sent a request, and the ways in which a route can act for them."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar
from uuid import UUID

from anyio import to_thread
from fastapi import Request
from sqlalchemy import Connection

from camelcards.errors import DatabaseUnavailable, NotFound
from camelcards.jobs import queries
from camelcards.jobs.batches import get_batch
from camelcards.projects import Project
from camelcards.projects.keys import Grant
from camelcards.runtime import Runtime, Transaction
from camelcards.schemas.jobs import Batch, Job, JobOrBatch
from camelcards.service.submit import Submission
from camelcards_api.threads import Threads
from camelcards_api.waiting import Watcher

P = ParamSpec("P")
T = TypeVar("T")
OnAConnection = Callable[Concatenate[Connection, Project, P], T]
InATransaction = Callable[Concatenate[Transaction, Project, P], T]
OnTheRuntime = Callable[Concatenate[Runtime, Project, P], T]

log = logging.getLogger("camelcards.audit")


class Caller:
    def __init__(self, request: Request, grant: Grant, key_hash: str | None = None) -> None:
        self.request, self.grant, self.key_hash = request, grant, key_hash
        self.project = grant.project
        self.runtime: Runtime = request.app.state.runtime
        self.threads: Threads = request.app.state.threads
        self.watcher: Watcher = request.app.state.watcher

    # These four hand the work the caller's project, so a route has no filter to remember.

    async def read(self, query: OnAConnection[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.query(query, self.project, *args, **kwargs)

    async def write(self, change: InATransaction[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        bound = partial(self.runtime.transact, change, self.project, *args, **kwargs)
        return await to_thread.run_sync(bound, limiter=self.threads.writers)

    async def run(self, action: OnTheRuntime[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Something that owns its transactions."""
        bound = partial(action, self.runtime, self.project, *args, **kwargs)
        return await to_thread.run_sync(bound, limiter=self.threads.writers)

    async def compute(self, check: OnTheRuntime[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        bound = partial(check, self.runtime, self.project, *args, **kwargs)
        return await to_thread.run_sync(bound, limiter=self.threads.checks)

    async def query(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """A read that is not about one project."""

        def on_a_connection() -> T:
            with self.runtime.database.reading() as connection:
                return query(connection, *args, **kwargs)

        return await to_thread.run_sync(on_a_connection)

    def log(self, deed: str) -> None:
        """For the operator: who deleted something, or changed a secret."""
        log.info("%s, by %s", deed, self.grant.label)

    async def submit(self, submission: Submission[JobOrBatch], wait: float = 0) -> JobOrBatch:
        began = time.monotonic()
        return await self.follow(await self.threads.accept(submission), wait, began)

    async def follow(
        self, accepted: JobOrBatch, wait: float, looked_at: float | None = None
    ) -> JobOrBatch:
        """Accepted work is reported as accepted, whatever happens during the wait."""
        with suppress(DatabaseUnavailable, NotFound):
            return await self._once_finished(accepted, wait, looked_at or time.monotonic())
        return accepted

    async def job(self, job_id: UUID, wait: float = 0) -> Job:
        began = time.monotonic()
        return await self._once_finished(await self.read(queries.get_job, job_id), wait, began)

    async def batch(self, batch_id: UUID, wait: float = 0) -> Batch:
        began = time.monotonic()
        return await self._once_finished(await self.read(get_batch, batch_id), wait, began)

    async def _once_finished(
        self, work: JobOrBatch, seconds: float, looked_at: float
    ) -> JobOrBatch:
        deadline = time.monotonic() + seconds
        while not work.finished and self.watcher.seconds_left(deadline):
            document = await self.watcher.wait(str(work.id), looked_at, deadline)
            looked_at = time.monotonic()
            if document:
                work = work.model_validate_json(document)
            elif isinstance(work, Job):
                work = await self.read(queries.get_job, work.id)
            else:
                work = await self.read(get_batch, work.id)
        return work
