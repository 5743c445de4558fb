from uuid import UUID

from fastapi import APIRouter, Response

from camelcards.jobs import results
from camelcards.jobs.submitting import retry_job
from camelcards.storage.columns import now
from camelcards_api.backend import TheBackend
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.requests.parameters import Cursor, Order

router = APIRouter(prefix="/jobs/{job_id}")

_HANDS_ON_A_PAGE = 50


@router.get("")
async def job_page(
    backend: TheBackend, job_id: UUID, order: Order = "-part1", cursor: Cursor = None
) -> Response:
    job = await backend.job(job_id)
    if job.status != "succeeded":
        waited = (now() - job.created_at).total_seconds()
        return await render("job_without_results.html", job=job, waited=waited)
    position = (job_id, order, _HANDS_ON_A_PAGE, cursor)
    return await render(
        "job.html",
        job=job,
        order=order,
        cursor=cursor,
        hands=await backend.read(results.list_hands, *position),
        previous_cursor=await backend.read(results.previous_cursor, *position),
        type_counts=await backend.read(results.count_types, job_id),
    )


@router.post("/retry")
async def retry_form(backend: TheBackend, job_id: UUID) -> Response:
    await backend.submit(lambda service: retry_job(service, job_id))
    return go_to(f"/jobs/{job_id}")
