"""The page of a job, and of a batch."""

import re
from functools import partial
from uuid import UUID

from fastapi import APIRouter, Request, Response

from camelcards.errors import BadRequest
from camelcards.infra.clock import now
from camelcards.jobs import hands
from camelcards.jobs.batches import get_batch
from camelcards.jobs.queries import find_job, list_batch_jobs
from camelcards.queue.enqueue import retry_job
from camelcards.schemas.jobs import MAX_BATCH_INPUTS
from camelcards.schemas.paging import Page
from camelcards_api.access.auth import Manager, ReaderOrSubmitter
from camelcards_api.http.parameters import Cursor, Order
from camelcards_api.pages.display_names import get_job_to_show
from camelcards_api.pages.render import hides_answers, redirect, render
from camelcards_api.state import app_state

router = APIRouter()

_HANDS_PER_PAGE = 50
# Five cards, a separator and a number. With fewer cards the number may be more of them.
_HAND_AND_BID = re.compile(r"((?:(?:10|[2-9A-Za-z]) ?){5})[\s,;]+\d+")


@router.get("/jobs/{job_id}")
async def job_page(
    request: Request,
    caller: ReaderOrSubmitter,
    job_id: UUID,
    order: Order = "-part1",
    cursor: Cursor = None,
    cards: str = "",
) -> Response:
    app = app_state(request)
    job, cards = await app.read(get_job_to_show, caller.project, job_id), _without_bid(cards)
    is_in_race = job.board and (await app.read(find_job, caller.project, job_id)).restricted
    may_delete = "manage" in caller.scopes and not is_in_race
    show = partial(render, request, job=job, scopes=caller.scopes, may_delete=may_delete)
    if job.status != "succeeded":
        waited = (now() - job.created_at).total_seconds()
        return await show("job_without_results.html", waited=waited)
    position = (job_id, order, _HANDS_PER_PAGE, cursor, cards)
    try:
        found, cards_fault = await app.slow_read(hands.list_hands, caller.project, *position), None
        previous_cursor = await app.slow_read(hands.previous_cursor, caller.project, *position)
    except BadRequest as refusal:
        if cursor:
            raise
        found, cards_fault, previous_cursor = Page(items=[], next_cursor=None), str(refusal), None
    return await show(
        "job.html",
        422 if cards_fault else 200,
        order=order,
        cursor=cursor,
        cards=cards,
        cards_fault=cards_fault,
        hands=found,
        previous_cursor=previous_cursor,
        type_counts=await app.slow_read(hands.count_types, caller.project, job_id),
    )


def _without_bid(typed: str) -> str:
    """Return only the cards, since people paste a whole line of their input."""
    line = _HAND_AND_BID.fullmatch(typed.strip())
    return (line[1] if line else typed).strip()


@router.post("/jobs/{job_id}/retry")
async def retry_form(request: Request, caller: Manager, job_id: UUID) -> Response:
    job = await app_state(request).write(retry_job, caller.project, job_id)
    return redirect(request, f"/jobs/{job_id}{'/check' * hides_answers(job)}")


@router.get("/batches/{batch_id}")
async def batch_page(request: Request, caller: ReaderOrSubmitter, batch_id: UUID) -> Response:
    app = app_state(request)
    # The batch first: if it is finished, so are the rows, and the page can stop refreshing.
    batch = await app.read(get_batch, caller.project, batch_id)
    # Mended inputs can take a batch past the size at which it may be sent.
    limit = max(batch.job_count, MAX_BATCH_INPUTS)
    jobs = await app.read(list_batch_jobs, caller.project, batch_id, limit, None)
    return await render(request, "batch.html", scopes=caller.scopes, batch=batch, jobs=jobs.items)
