from uuid import UUID

from fastapi import APIRouter, Response

from camelcards.jobs import batches, queries
from camelcards.schemas.jobs import MAX_BATCH_INPUTS, Batch, Job
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.service import delete
from camelcards.service.submit import Submission
from camelcards.spreadsheet import JOB_FIELDS, records_csv
from camelcards_api.access.auth import Follower, Manager, Reader, Submitter
from camelcards_api.openapi import problems
from camelcards_api.replies import CsvResponse, csv_download, documented_acceptance, mark_accepted
from camelcards_api.requests.parameters import (
    Cursor,
    Idempotency,
    KnownParameters,
    Limit,
    Wait,
    idempotency_key,
)
from camelcards_api.requests.submissions import MANY_INPUTS, read_batch

router = APIRouter(prefix="/v1/batches", tags=["Batches"])


@router.post(
    "",
    status_code=202,
    responses=documented_acceptance(Batch) | problems(413, 429),
    openapi_extra=MANY_INPUTS,
)
async def submit_batch(
    caller: Submitter, response: Response, key: Idempotency = None, wait: Wait = 0
) -> Batch:
    """Queue a job for each of up to 1,000 inputs. A bad input fails its own job only."""
    sent, metadata = await read_batch(caller.request)
    batch = await caller.submit(
        Submission(caller.project, Batch, sent, None, idempotency_key(caller, key), metadata), wait
    )
    mark_accepted(caller.request, response, batch)
    return batch


@router.get("", responses=problems(), dependencies=[KnownParameters])
async def list_batches(
    caller: Reader, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Batch]:
    """Batches that have jobs, newest first."""
    return await caller.read(batches.list_batches, limit, cursor)


@router.get("/{batch_id}", responses=problems(404))
async def get_batch(caller: Follower, batch_id: UUID, wait: Wait = 0) -> Batch:
    """How many of the batch's jobs have each status."""
    return await caller.batch(batch_id, wait)


@router.delete(
    "/{batch_id}", status_code=204, responses=problems(404), dependencies=[KnownParameters]
)
async def delete_batch(caller: Manager, batch_id: UUID) -> None:
    """Remove a batch with its jobs, finished or not."""
    await caller.run(delete.delete_batch, batch_id)
    caller.log(f"Deleted the batch {batch_id}")


@router.get("/{batch_id}/jobs", responses=problems(404))
async def list_batch_jobs(
    caller: Follower, batch_id: UUID, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Job]:
    """The batch's jobs, in the order sent."""
    return await caller.read(queries.list_batch_jobs, batch_id, limit, cursor)


@router.get("/{batch_id}/jobs.csv", response_class=CsvResponse, responses=problems(404))
async def export_batch_jobs(caller: Follower, batch_id: UUID) -> CsvResponse:
    """The same, a row for each job."""
    jobs = await caller.read(queries.list_batch_jobs, batch_id, MAX_BATCH_INPUTS, None)
    return csv_download(records_csv(jobs.items, JOB_FIELDS), f"jobs-{batch_id}.csv")
