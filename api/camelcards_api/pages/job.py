from functools import partial
from uuid import UUID

from fastapi import APIRouter, Response

from camelcards.clock import now
from camelcards.errors import BadRequest
from camelcards.jobs import hands
from camelcards.jobs.queries import find_job
from camelcards.jobs.states import retry_job
from camelcards.schemas.paging import Page
from camelcards_api.access.auth import Follower, Manager
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.pages.spoilers import is_unspoiled
from camelcards_api.requests.parameters import Cursor, Order

router = APIRouter(prefix="/jobs/{job_id}")

_HANDS_ON_A_PAGE = 50


@router.get("")
async def job_page(
    caller: Follower, job_id: UUID, order: Order = "-part1", cursor: Cursor = None, cards: str = ""
) -> Response:
    job, cards = await caller.job(job_id), cards.strip()
    scopes = caller.grant.scopes
    is_in_race = job.board and (await caller.read(find_job, job_id)).restricted
    may_delete = "manage" in scopes and not is_in_race
    show = partial(render, caller.request, job=job, scopes=scopes, may_delete=may_delete)
    if job.status != "succeeded":
        waited = (now() - job.created_at).total_seconds()
        return await show("job_without_results.html", waited=waited)
    position = (job_id, order, _HANDS_ON_A_PAGE, cursor, cards)
    try:
        found, cards_fault = await caller.read(hands.list_hands, *position), None
    except BadRequest as refusal:
        if cursor:
            raise
        found, cards_fault = Page(items=[], next_cursor=None), str(refusal)
    return await show(
        "job.html",
        422 if cards_fault else 200,
        order=order,
        cursor=cursor,
        cards=cards,
        cards_fault=cards_fault,
        hands=found,
        previous_cursor=await caller.read(hands.previous_cursor, *position),
        type_counts=await caller.read(hands.count_types, job_id),
    )


@router.post("/retry")
async def retry_form(caller: Manager, job_id: UUID) -> Response:
    job = await caller.write(retry_job, job_id)
    return go_to(caller.request, f"/jobs/{job_id}{'/check' * is_unspoiled(job)}")
