from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Response

from camelcards.jobs import exports, hands, queries, states
from camelcards.jobs import filters as job_filters
from camelcards.schemas.filters import Deletion, Matches
from camelcards.schemas.jobs import Job
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.scoring.scores import Hand
from camelcards.service import delete
from camelcards.service.submit import Submission
from camelcards_api.access.auth import Follower, Manager, Reader, Submitter
from camelcards_api.openapi import problems
from camelcards_api.replies import (
    CsvResponse,
    csv_download,
    documented_acceptance,
    hands_filename,
    input_filename,
    mark_accepted,
    saved_as,
)
from camelcards_api.requests.filters import FILTERS, LenientFilters, OnlyFilters
from camelcards_api.requests.parameters import (
    Cursor,
    Idempotency,
    JobName,
    Limit,
    Order,
    Wait,
    idempotency_key,
)
from camelcards_api.requests.submissions import ONE_INPUT, read_input

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])


class InputResponse(Response):
    media_type = "application/octet-stream"


@router.post(
    "",
    status_code=202,
    responses=documented_acceptance(Job) | problems(413, 429),
    openapi_extra=ONE_INPUT,
)
async def submit_job(
    caller: Submitter,
    response: Response,
    key: Idempotency = None,
    name: JobName = None,
    wait: Wait = 0,
) -> Job:
    """Store an input and queue it for scoring. A bad input is refused, and nothing is stored."""
    sent = await read_input(caller.request, name)
    job = await caller.submit(
        Submission(caller.project, Job, [sent], None, idempotency_key(caller, key)), wait
    )
    mark_accepted(caller.request, response, job)
    return job


@router.get("", responses=problems(), openapi_extra=FILTERS)
async def list_jobs(
    caller: Reader,
    filters: LenientFilters,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[Job]:
    """Jobs, newest first."""
    return await caller.read(job_filters.list_jobs, filters, limit, cursor)


@router.delete("", responses=problems(), openapi_extra=FILTERS)
async def delete_jobs(caller: Manager, filters: OnlyFilters) -> Deletion:
    """Remove the jobs that match, except a race's. It takes at least one filter."""
    done = await caller.run(delete.delete_jobs, filters)
    caller.log(f"Deleted {done.deleted} jobs by {', '.join(filters.as_parameters())}")
    return done


@router.get("/count", responses=problems(), openapi_extra=FILTERS)
async def count_jobs(caller: Reader, filters: OnlyFilters) -> Matches:
    """How much an export or a deletion with these filters would take."""
    return await caller.read(job_filters.count_jobs, filters)


@router.get("/{job_id}", responses=problems(404))
async def get_job(caller: Follower, job_id: UUID, wait: Wait = 0) -> Job:
    """A job's status, and its answers once it has succeeded."""
    return await caller.job(job_id, wait)


@router.delete("/{job_id}", status_code=204, responses=problems(404, 409))
async def delete_job(caller: Manager, job_id: UUID) -> None:
    """Remove a job with its input and hands. An unfinished job is cancelled."""
    await caller.write(delete.delete_job, job_id)
    caller.log(f"Deleted the job {job_id}")


@router.get("/{job_id}/input", response_class=InputResponse, responses=problems(404))
async def get_input(caller: Follower, job_id: UUID) -> InputResponse:
    """The bytes as they were sent."""
    headers = saved_as(input_filename(await caller.job(job_id)))
    return InputResponse(await caller.read(queries.get_input, job_id), headers=headers)


@router.get("/{job_id}/hands", responses=problems(404, 409))
async def list_hands(
    caller: Follower,
    job_id: UUID,
    order: Order = "line",
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    cards: Annotated[str, Query(description="Only the hands that begin with these.")] = "",
) -> Page[Hand]:
    """Each hand's type, rank and winnings in both parts."""
    return await caller.read(hands.list_hands, job_id, order, limit, cursor, cards)


@router.get("/{job_id}/hands.csv", response_class=CsvResponse, responses=problems(404, 409))
async def export_hands(caller: Follower, job_id: UUID, order: Order = "line") -> CsvResponse:
    """Every hand, streamed."""
    filename = hands_filename(await caller.job(job_id))
    return csv_download(await caller.run(exports.export_hands, job_id, order), filename)


@router.post(
    "/{job_id}/retry", status_code=202, responses=documented_acceptance(Job) | problems(404, 409)
)
async def retry_job(caller: Manager, response: Response, job_id: UUID, wait: Wait = 0) -> Job:
    """Queue again a job that ran out of attempts."""
    job = await caller.follow(await caller.write(states.retry_job, job_id), wait)
    mark_accepted(caller.request, response, job)
    return job
