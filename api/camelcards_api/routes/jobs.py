import time
from contextlib import suppress
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Request, Response

from camelcards.errors import DatabaseUnavailable, NotFound
from camelcards.jobs import exports, hands, queries
from camelcards.jobs import filters as job_filters
from camelcards.queue import enqueue
from camelcards.schemas.filters import Deletion, Matches
from camelcards.schemas.jobs import Job
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.scoring.scores import Hand
from camelcards.service import delete
from camelcards.service.submit import Submission
from camelcards_api.access.audit import audit
from camelcards_api.access.auth import Manager, Reader, ReaderOrSubmitter, Submitter
from camelcards_api.http.downloads import CsvResponse, Download
from camelcards_api.http.filters import FILTERS, JobFilters
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import (
    Cursor,
    Idempotency,
    JobName,
    Limit,
    Order,
    Verbatim,
    Wait,
    idempotency_key,
)
from camelcards_api.http.responses import (
    accepted_responses,
    hands_filename,
    input_filename,
    mark_accepted,
)
from camelcards_api.http.submissions import ONE_INPUT, read_input
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])

exports_router = APIRouter(prefix="/v1", tags=["Jobs"], responses=problems())


@router.post(
    "",
    status_code=202,
    responses=accepted_responses(Job) | problems(413, 429),
    openapi_extra=ONE_INPUT,
)
async def submit_job(
    request: Request,
    caller: Submitter,
    response: Response,
    key: Idempotency = None,
    name: JobName = None,
    wait: Wait = 0,
) -> Job:
    """Store an input and queue it for scoring. A bad input is refused, and nothing is stored."""
    sent = await read_input(request, name)
    submission = Submission(
        caller.project, Job, [sent], idempotency_key=idempotency_key(caller, key)
    )
    job = await app_state(request).submit(submission, wait)
    mark_accepted(request, response, job)
    return job


@router.get("", responses=problems(), openapi_extra=FILTERS)
async def list_jobs(
    request: Request,
    caller: Reader,
    filters: JobFilters,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[Job]:
    """Jobs, newest first."""
    app = app_state(request)
    read = app.slow_read if filters.as_parameters() else app.read
    return await read(job_filters.list_jobs, caller.project, filters, limit, cursor)


@router.delete("", responses=problems(), openapi_extra=FILTERS)
async def delete_jobs(request: Request, caller: Manager, filters: JobFilters) -> Deletion:
    """Remove the jobs that match the filters, of which there must be at least one.

    Jobs on a board are kept, unless the filters have `board` or `player`. A race's always are.
    """
    done = await app_state(request).slow_write(delete.delete_jobs, caller.project, filters)
    audit(request, caller, deleted=done.deleted, filters=",".join(filters.as_parameters()))
    return done


@router.get("/count", responses=problems(), openapi_extra=FILTERS)
async def count_jobs(request: Request, caller: Reader, filters: JobFilters) -> Matches:
    """How much an export or a deletion with these filters would take."""
    return await app_state(request).slow_read(job_filters.count_jobs, caller.project, filters)


@router.get("/{job_id}", responses=problems(404))
async def get_job(request: Request, caller: ReaderOrSubmitter, job_id: UUID, wait: Wait = 0) -> Job:
    """A job's status, and its answers once it has succeeded."""
    app, read_at = app_state(request), time.monotonic()
    job = await app.read(queries.get_job, caller.project, job_id)
    return await app.long_poller.wait_until_finished(caller.project, job, read_at, wait)


@router.delete("/{job_id}", status_code=204, responses=problems(404, 409))
async def delete_job(request: Request, caller: Manager, job_id: UUID) -> None:
    """Remove a job with its input and hands. An unfinished job is cancelled."""
    await app_state(request).slow_transaction(delete.delete_job, caller.project, job_id)


@router.get("/{job_id}/input", response_class=Download, responses=problems(404))
async def get_input(request: Request, caller: ReaderOrSubmitter, job_id: UUID) -> Download:
    """The bytes as they were sent."""
    app = app_state(request)
    job = await app.read(queries.find_job, caller.project, job_id)
    pieces = exports.export_input(app.runtime, job)
    download = Download(request, caller.project, pieces, input_filename(job.document()))
    download.headers["Content-Length"] = str(job.input_size)
    return download


@router.get("/{job_id}/hands", responses=problems(404, 409))
async def list_hands(
    request: Request,
    caller: ReaderOrSubmitter,
    job_id: UUID,
    order: Order = "line",
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    cards: Annotated[str, Query(description="Only the hands that begin with these.")] = "",
) -> Page[Hand]:
    """Each hand's type, rank and winnings in both parts."""
    app = app_state(request)
    return await app.slow_read(
        hands.list_hands, caller.project, job_id, order, limit, cursor, cards
    )


@router.get("/{job_id}/hands.csv", response_class=CsvResponse, responses=problems(404, 409))
async def export_hands(
    request: Request, caller: ReaderOrSubmitter, job_id: UUID, order: Order = "line"
) -> CsvResponse:
    """Every hand, streamed."""
    app = app_state(request)
    job = await app.read(queries.succeeded_job, caller.project, job_id)
    rows = exports.export_hands(app.runtime, job, order)
    return CsvResponse(request, caller.project, rows, hands_filename(job.document()))


@router.post(
    "/{job_id}/retry", status_code=202, responses=accepted_responses(Job) | problems(404, 409)
)
async def retry_job(
    request: Request, caller: Manager, response: Response, job_id: UUID, wait: Wait = 0
) -> Job:
    """Queue again a job that ran out of attempts."""
    app, read_at = app_state(request), time.monotonic()
    job = await app.write(enqueue.retry_job, caller.project, job_id)
    # The client must learn that the job is queued, even if the wait fails.
    with suppress(DatabaseUnavailable, NotFound):
        job = await app.long_poller.wait_until_finished(caller.project, job, read_at, wait)
    mark_accepted(request, response, job)
    return job


@exports_router.get("/jobs.csv", response_class=CsvResponse, openapi_extra=FILTERS)
async def export_jobs(
    request: Request, caller: Reader, filters: JobFilters, verbatim: Verbatim = False
) -> CsvResponse:
    """A row for each job that matches, newest first, streamed."""
    app = app_state(request)
    rows = await app.reads.run(
        caller.project.key, exports.export_jobs, app.runtime, caller.project, filters, verbatim
    )
    return CsvResponse(request, caller.project, rows, "jobs.csv")


@exports_router.get("/hands.csv", response_class=CsvResponse, openapi_extra=FILTERS)
async def export_all_hands(
    request: Request, caller: Reader, filters: JobFilters, verbatim: Verbatim = False
) -> CsvResponse:
    """A row for each hand of the jobs that match, with `job_id` and `job_name`, streamed."""
    app = app_state(request)
    rows = await app.reads.run(
        caller.project.key, exports.export_all_hands, app.runtime, caller.project, filters, verbatim
    )
    return CsvResponse(request, caller.project, rows, "hands.csv")
