from uuid import UUID

from fastapi import APIRouter, Response

from camelcards.clock import now
from camelcards.jobs import hands
from camelcards.jobs.queue import retry_job
from camelcards_api.auth import Follower, Manager
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.requests.parameters import Cursor, Order

router = APIRouter(prefix="/jobs/{job_id}")

_HANDS_ON_A_PAGE = 50


@router.get("")
async def job_page(
    caller: Follower, job_id: UUID, order: Order = "-part1", cursor: Cursor = None
) -> Response:
    job = await caller.job(job_id)
    if job.status != "succeeded":
        waited = (now() - job.created_at).total_seconds()
        return await render(caller.request, "job_without_results.html", job=job, waited=waited)
    position = (job_id, order, _HANDS_ON_A_PAGE, cursor)
    return await render(
        caller.request,
        "job.html",
        job=job,
        order=order,
        cursor=cursor,
        hands=await caller.read(hands.list_hands, *position),
        previous_cursor=await caller.read(hands.previous_cursor, *position),
        type_counts=await caller.read(hands.count_types, job_id),
    )


@router.post("/retry")
async def retry_form(caller: Manager, job_id: UUID) -> Response:
    await caller.run(retry_job, job_id)
    return go_to(caller.request, f"/jobs/{job_id}")
