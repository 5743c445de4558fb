from uuid import UUID

from fastapi import APIRouter, Response

from camelcards.jobs.lookup import list_batch_jobs
from camelcards.resources.jobs import MAX_BATCH_INPUTS
from camelcards_api.backend import TheBackend
from camelcards_api.pages.rendering import render

router = APIRouter()


@router.get("/batches/{batch_id}")
async def batch_page(backend: TheBackend, batch_id: UUID) -> Response:
    # The batch first: if it is finished, so are the rows, and the page can stop refreshing.
    batch = await backend.batch(batch_id)
    jobs = await backend.read(list_batch_jobs, batch_id, MAX_BATCH_INPUTS, None)
    return await render("batch.html", batch=batch, jobs=jobs.items)
