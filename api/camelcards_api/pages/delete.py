"""Delete jobs, batches and boards, after a confirmation page.

`back` is the query of the list that the user came from. A job's or a batch's own page sends none.
"""

from collections.abc import Awaitable
from uuid import UUID

from fastapi import APIRouter, Request, Response
from starlette.datastructures import URL

from camelcards.boards.boards import find_board
from camelcards.errors import BadRequest, NotFound
from camelcards.jobs.batches import get_batch
from camelcards.jobs.filters import count_jobs, sample_of_deletion
from camelcards.jobs.queries import list_batch_jobs
from camelcards.schemas.names import Slug
from camelcards_api.access.auth import Manager
from camelcards_api.http.filters import FILTERS, JobFilters
from camelcards_api.http.query import CHECK_QUERY
from camelcards_api.pages.display_names import get_job_to_show, search_to_show, with_display_names
from camelcards_api.pages.render import redirect, render
from camelcards_api.routes import batches, boards, jobs
from camelcards_api.state import app_state

router = APIRouter()

_JOBS_NAMED = 5


@router.get("/jobs/delete")
async def confirm_delete_matches(
    request: Request, caller: Manager, filters: JobFilters
) -> Response:
    app = app_state(request)
    if not (search := filters.as_parameters()):
        raise BadRequest("Search for the jobs to delete first.")
    project, back = caller.project.as_reader(), URL("/jobs").include_query_params(**search)
    matches = await app.slow_read(count_jobs, project, filters)
    counted = filters.as_of(matches.counted_at)
    sample = await app.slow_read(sample_of_deletion, project, counted, _JOBS_NAMED)
    return await render(
        request,
        "delete.html" if matches.jobs > matches.kept else "gone.html",
        count=matches.jobs - matches.kept,
        kept=matches.kept,
        search=await app.read(search_to_show, project, filters),
        sample=await app.read(with_display_names, project, sample),
        back=back,
        action=URL("/jobs/delete").include_query_params(**counted.as_parameters()),
    )


# Unlike a page, this is reached by no link, and ignoring a parameter would delete more jobs.
@router.post("/jobs/delete", dependencies=[CHECK_QUERY], openapi_extra=FILTERS)
async def delete_matches(request: Request, caller: Manager, filters: JobFilters) -> Response:
    done = await jobs.delete_jobs(request, caller, filters)
    return redirect(request, f"/jobs?deleted={done.deleted}")


@router.get("/jobs/{job_id}/delete")
async def confirm_delete_job(
    request: Request, caller: Manager, job_id: UUID, back: str | None = None
) -> Response:
    listing = URL("/jobs").replace(query=back or "")
    try:
        job = await app_state(request).read(get_job_to_show, caller.project, job_id)
    except NotFound:
        return await _gone(request, listing)
    came_from = f"/jobs/{job_id}" if back is None else listing
    return await render(request, "delete.html", job=job, count=1, back=came_from)


@router.post("/jobs/{job_id}/delete")
async def delete_job(request: Request, caller: Manager, job_id: UUID, back: str = "") -> Response:
    listing = URL("/jobs").replace(query=back)
    return await _delete_one(request, jobs.delete_job(request, caller, job_id), listing)


@router.get("/batches/{batch_id}/delete")
async def confirm_delete_batch(
    request: Request, caller: Manager, batch_id: UUID, back: str | None = None
) -> Response:
    app = app_state(request)
    listing = URL("/batches").replace(query=back or "")
    try:
        batch = await app.read(get_batch, caller.project, batch_id)
        sample = await app.read(list_batch_jobs, caller.project, batch_id, _JOBS_NAMED, None)
    except NotFound:
        return await _gone(request, listing)
    return await render(
        request,
        "delete.html",
        batch=batch,
        count=batch.job_count,
        sample=sample.items,
        back=f"/batches/{batch_id}" if back is None else listing,
    )


@router.post("/batches/{batch_id}/delete")
async def delete_batch(
    request: Request, caller: Manager, batch_id: UUID, back: str = ""
) -> Response:
    listing = URL("/batches").replace(query=back)
    return await _delete_one(request, batches.delete_batch(request, caller, batch_id), listing)


@router.get("/boards/{slug}/delete")
async def confirm_delete_board(request: Request, caller: Manager, slug: Slug) -> Response:
    try:
        board = await app_state(request).read(find_board, caller.project, slug)
    except NotFound:
        return await _gone(request, URL("/boards"))
    return await render(request, "delete_board.html", board=board)


@router.post("/boards/{slug}/delete")
async def delete_board(request: Request, caller: Manager, slug: Slug) -> Response:
    return await _delete_one(request, boards.delete_board(request, caller, slug), URL("/boards"))


async def _delete_one(request: Request, deletion: Awaitable[None], listing: URL) -> Response:
    try:
        await deletion
    except NotFound:
        return await _gone(request, listing)
    return redirect(request, str(listing.include_query_params(deleted=1)))


async def _gone(request: Request, listing: URL) -> Response:
    """Say that it is already deleted, as after Back or a double click on Delete."""
    return await render(request, "gone.html", 404, back=listing)
