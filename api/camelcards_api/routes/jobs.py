from uuid import UUID

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from camelcards.boards import managing
from camelcards.jobs import lookup, results, submitting
from camelcards.resources.jobs import Job, Status
from camelcards.resources.paging import DEFAULT_LIMIT, Page
from camelcards.scoring.hands import Hand
from camelcards.spreadsheet import hands_csv
from camelcards_api.backend import TheBackend
from camelcards_api.openapi import problems
from camelcards_api.replies import CsvResponse, csv_download, documented_acceptance, mark_accepted
from camelcards_api.requests.parameters import Cursor, Idempotency, JobName, Limit, Order, Wait
from camelcards_api.requests.submissions import ONE_INPUT, read_submission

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
    backend: TheBackend,
    request: Request,
    response: Response,
    key: Idempotency,
    name: JobName = None,
    wait: Wait = 0,
) -> Job:
    """Store an input and queue it for scoring. A bad input is refused, and nothing is stored."""
    submission = await read_submission(request, name)
    job = await backend.submit(
        lambda service: submitting.submit_job(service, submission, key), len(submission.content)
    )
    job = await backend.accepted_job(job, wait)
    mark_accepted(response, job)
    return job


@router.get("", responses=problems())
async def list_jobs(
    backend: TheBackend,
    status: Status | None = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[Job]:
    """Jobs, newest first."""
    return await backend.read(lookup.list_jobs, status, limit, cursor)


@router.get("/{job_id}", responses=problems(404))
async def get_job(backend: TheBackend, job_id: UUID, wait: Wait = 0) -> Job:
    """A job's status, and its answers once it has succeeded."""
    return await backend.job(job_id, wait)


@router.delete("/{job_id}", status_code=204, responses=problems(404, 409))
async def delete_job(backend: TheBackend, job_id: UUID) -> None:
    """Remove a job with its input and hands. An unfinished job is cancelled."""
    await backend.write(managing.delete_job, job_id)


@router.get("/{job_id}/input", response_class=InputResponse, responses=problems(404))
async def get_input(backend: TheBackend, job_id: UUID) -> InputResponse:
    """The bytes as they were sent."""
    return InputResponse(
        await backend.read(lookup.get_input, job_id),
        headers={"Content-Disposition": 'attachment; filename="input.txt"'},
    )


@router.get("/{job_id}/hands", responses=problems(404, 409))
async def list_hands(
    backend: TheBackend,
    job_id: UUID,
    order: Order = "line",
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[Hand]:
    """Each hand's type, rank and winnings in both parts."""
    return await backend.read(results.list_hands, job_id, order, limit, cursor)


@router.get("/{job_id}/hands.csv", response_class=CsvResponse, responses=problems(404, 409))
async def export_hands(backend: TheBackend, job_id: UUID, order: Order = "line") -> CsvResponse:
    """Every hand, streamed."""
    hands = await to_thread.run_sync(results.export_hands, backend.service.database, job_id, order)
    return csv_download(hands_csv(hands), f"hands-{job_id}.csv")


@router.post(
    "/{job_id}/retry", status_code=202, responses=documented_acceptance(Job) | problems(404, 409)
)
async def retry_job(backend: TheBackend, response: Response, job_id: UUID, wait: Wait = 0) -> Job:
    """Queue again a job that ran out of attempts."""
    job = await backend.submit(lambda service: submitting.retry_job(service, job_id))
    job = await backend.accepted_job(job, wait)
    mark_accepted(response, job)
    return job
