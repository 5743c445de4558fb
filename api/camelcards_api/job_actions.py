"""Submit jobs and batches, and wait for them to finish. Routes and pages share these."""

import time
from collections.abc import Callable
from contextlib import suppress
from uuid import UUID

from anyio import to_thread
from sqlalchemy import Connection

from camelcards.errors import DatabaseUnavailable, NotFound, unwrap
from camelcards.jobs.batches import get_batch
from camelcards.jobs.queries import get_job
from camelcards.projects import Project
from camelcards.schemas.jobs import Batch, Job, JobOrBatch
from camelcards.service.submit import Submission, accept
from camelcards_api.state import AppState

_LARGE_INPUT_BYTES = 256 * 1024


async def submit(app: AppState, submission: Submission[JobOrBatch], wait: float = 0) -> JobOrBatch:
    read_at, is_batch = time.monotonic(), submission.kind is Batch
    # These bypass the batcher, where they would delay the small jobs.
    if is_batch or len(submission.inputs[0].content) > _LARGE_INPUT_BYTES:
        threads = app.write_threads if is_batch else app.large_input_thread
        [outcome] = await to_thread.run_sync(accept, app.runtime, [submission], limiter=threads)
        work = unwrap(outcome)
    else:
        work = await app.accept_job(submission)
    assert isinstance(work, submission.kind)
    return await wait_for_accepted(app, submission.project, work, wait, read_at)


async def wait_for_accepted(
    app: AppState, project: Project, work: JobOrBatch, wait: float, read_at: float | None = None
) -> JobOrBatch:
    """A failure during the wait is ignored: the client must learn that its work was accepted."""
    with suppress(DatabaseUnavailable, NotFound):
        return await _wait(app, project, work, wait, read_at or time.monotonic())
    return work


async def read_when_finished(
    app: AppState,
    get: Callable[[Connection, Project, UUID], JobOrBatch],
    project: Project,
    work_id: UUID,
    wait: float,
) -> JobOrBatch:
    read_at = time.monotonic()
    return await _wait(app, project, await app.query(get, project, work_id), wait, read_at)


async def _wait(
    app: AppState, project: Project, work: JobOrBatch, wait: float, read_at: float
) -> JobOrBatch:
    deadline = time.monotonic() + wait
    while not work.finished and app.long_poller.seconds_left(deadline):
        document = await app.long_poller.wait(str(work.id), read_at, deadline)
        read_at = time.monotonic()
        if document:
            work = work.model_validate_json(document)
        elif isinstance(work, Job):
            work = await app.query(get_job, project, work.id)
        else:
            work = await app.query(get_batch, project, work.id)
    return work
