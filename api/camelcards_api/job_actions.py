"""Submit jobs and batches, wait for them, and delete a job. Routes and pages share these."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from uuid import UUID

from sqlalchemy import Connection

from camelcards.errors import DatabaseUnavailable, NotFound, unwrap
from camelcards.jobs.batches import get_batch
from camelcards.jobs.queries import get_job
from camelcards.projects import Project
from camelcards.schemas.jobs import Batch, Job, JobOrBatch
from camelcards.service.delete import delete_job
from camelcards.service.submit import Submission, accept
from camelcards_api.state import AppState

_LARGE_INPUT_BYTES = 256 * 1024


async def submit(app: AppState, submission: Submission[JobOrBatch], wait: float = 0) -> JobOrBatch:
    read_at, is_batch = time.monotonic(), submission.kind is Batch
    # These bypass the batcher, where they would delay the small jobs.
    if is_batch or len(submission.inputs[0].content) > _LARGE_INPUT_BYTES:
        store = partial(accept, app.runtime, [submission])
        [outcome] = await app.writes.run(submission.project.key, store)
        work = unwrap(outcome)
    else:
        work = await app.accept_job(submission)
    assert isinstance(work, submission.kind)
    return await wait_for_accepted(app, submission.project, work, wait, read_at)


async def remove_job(app: AppState, project: Project, job_id: UUID) -> None:
    """One transaction, but a long one if the job has a million hands."""
    await app.writes.run(project.key, partial(app.runtime.transact, delete_job, project, job_id))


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
    return await _wait(app, project, await app.read(get, project, work_id), wait, read_at)


async def _wait(
    app: AppState, project: Project, work: JobOrBatch, wait: float, read_at: float
) -> JobOrBatch:
    deadline = time.monotonic() + wait
    while not work.finished and app.long_poller.seconds_left(deadline):
        document = await app.long_poller.wait([str(work.id)], read_at, deadline)
        read_at = time.monotonic()
        if document:
            work = work.model_validate_json(document)
        elif isinstance(work, Job):
            work = await app.read(get_job, project, work.id)
        else:
            work = await app.read(get_batch, project, work.id)
    return work
