from uuid import UUID

from fastapi import APIRouter, Request, Response

from camelcards.jobs import lookup, submitting
from camelcards.resources.jobs import MAX_BATCH_INPUTS, Batch, Job
from camelcards.resources.paging import DEFAULT_LIMIT, Page
from camelcards.spreadsheet import JOB_FIELDS, records_csv
from camelcards_api.backend import TheBackend
from camelcards_api.openapi import problems
from camelcards_api.replies import CsvResponse, csv_download, documented_acceptance, mark_accepted
from camelcards_api.requests.parameters import Cursor, Idempotency, Limit, Wait
from camelcards_api.requests.submissions import MANY_INPUTS, read_batch

router = APIRouter(prefix="/v1/batches", tags=["Batches"])


@router.post(
    "",
    status_code=202,
    responses=documented_acceptance(Batch) | problems(413, 429),
    openapi_extra=MANY_INPUTS,
)
async def submit_batch(
    backend: TheBackend, request: Request, response: Response, key: Idempotency, wait: Wait = 0
) -> Batch:
    """Queue a job for each of up to 1,000 inputs. A bad input fails its own job only."""
    submissions = await read_batch(request)
    batch = await backend.submit(lambda service: submitting.submit_batch(service, submissions, key))
    batch = await backend.accepted_batch(batch, wait)
    mark_accepted(response, batch)
    return batch


@router.get("/{batch_id}", responses=problems(404))
async def get_batch(backend: TheBackend, batch_id: UUID, wait: Wait = 0) -> Batch:
    """How many of the batch's jobs have each status."""
    return await backend.batch(batch_id, wait)


@router.get("/{batch_id}/jobs", responses=problems(404))
async def list_batch_jobs(
    backend: TheBackend, batch_id: UUID, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Job]:
    """The batch's jobs, in the order sent."""
    return await backend.read(lookup.list_batch_jobs, batch_id, limit, cursor)


@router.get("/{batch_id}/jobs.csv", response_class=CsvResponse, responses=problems(404))
async def export_batch_jobs(backend: TheBackend, batch_id: UUID) -> CsvResponse:
    """The same, a row for each job."""
    jobs = await backend.read(lookup.list_batch_jobs, batch_id, MAX_BATCH_INPUTS, None)
    return csv_download(records_csv(jobs.items, JOB_FIELDS), f"jobs-{batch_id}.csv")
