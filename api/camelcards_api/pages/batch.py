from uuid import UUID

from fastapi import APIRouter, Response

from camelcards.jobs.queries import list_batch_jobs
from camelcards.schemas.jobs import MAX_BATCH_INPUTS
from camelcards_api.access.auth import Follower
from camelcards_api.pages.rendering import render

router = APIRouter()


@router.get("/batches/{batch_id}")
async def batch_page(caller: Follower, batch_id: UUID) -> Response:
    # The batch first: if it is finished, so are the rows, and the page can stop refreshing.
    batch = await caller.batch(batch_id)
    jobs = await caller.read(list_batch_jobs, batch_id, MAX_BATCH_INPUTS, None)
    return await render(
        caller.request, "batch.html", scopes=caller.grant.scopes, batch=batch, jobs=jobs.items
    )
