import time
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Request, Response

from camelcards.jobs import batches, exports, queries
from camelcards.schemas.jobs import Batch, Job
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.service import delete
from camelcards.service.submit import Submission
from camelcards_api.access.auth import Manager, Reader, ReaderOrSubmitter, Submitter
from camelcards_api.http.downloads import CsvResponse
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import Cursor, Idempotency, Limit, Wait, idempotency_key
from camelcards_api.http.responses import accepted_responses, mark_accepted
from camelcards_api.http.submissions import MANY_INPUTS, read_batch
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1/batches", tags=["Batches"])

Replace = Annotated[
    bool,
    Query(description="Earlier jobs of the same names leave the run that `metadata.run` names."),
]


@router.post(
    "",
    status_code=202,
    responses=accepted_responses(Batch) | problems(413, 429),
    openapi_extra=MANY_INPUTS,
)
async def submit_batch(
    request: Request,
    caller: Submitter,
    response: Response,
    key: Idempotency = None,
    wait: Wait = 0,
    replace: Replace = False,
) -> Batch:
    """Queue a job for each of up to 1,000 inputs. A bad input fails its own job only."""
    sent, metadata = await read_batch(request)
    submission = Submission(
        caller.project,
        Batch,
        sent,
        idempotency_key=idempotency_key(caller, key),
        metadata=metadata,
        replaces_in_run=replace,
    )
    batch = await app_state(request).submit(submission, wait)
    mark_accepted(request, response, batch)
    return batch


@router.get("", responses=problems())
async def list_batches(
    request: Request, caller: Reader, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Batch]:
    """Batches that have jobs, newest first."""
    return await app_state(request).read(batches.list_batches, caller.project, limit, cursor)


@router.get("/{batch_id}", responses=problems(404))
async def get_batch(
    request: Request, caller: ReaderOrSubmitter, batch_id: UUID, wait: Wait = 0
) -> Batch:
    """How many of the batch's jobs have each status."""
    app, read_at = app_state(request), time.monotonic()
    batch = await app.read(batches.get_batch, caller.project, batch_id)
    return await app.long_poller.wait_until_finished(caller.project, batch, read_at, wait)


@router.delete("/{batch_id}", status_code=204, responses=problems(404))
async def delete_batch(request: Request, caller: Manager, batch_id: UUID) -> None:
    """Remove a batch with its jobs, finished or not."""
    await app_state(request).slow_write(delete.delete_batch, caller.project, batch_id)


@router.get("/{batch_id}/jobs", responses=problems(404))
async def list_batch_jobs(
    request: Request,
    caller: ReaderOrSubmitter,
    batch_id: UUID,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[Job]:
    """The batch's jobs, in the order sent."""
    app = app_state(request)
    return await app.read(queries.list_batch_jobs, caller.project, batch_id, limit, cursor)


@router.get("/{batch_id}/jobs.csv", response_class=CsvResponse, responses=problems(404))
async def export_batch_jobs(
    request: Request, caller: ReaderOrSubmitter, batch_id: UUID
) -> CsvResponse:
    """A row for each of the batch's jobs, in the order sent."""
    app = app_state(request)
    # The jobs are read only once the download has a slot, so a waiting request holds none of them.
    await app.read(batches.find_batch, caller.project, batch_id)
    rows = exports.export_batch(app.runtime, caller.project, batch_id)
    return CsvResponse(request, caller.project, rows, f"jobs-{batch_id}.csv")
