"""Deleting takes two steps: a page that asks, and its form. `back` is the query of the list."""

from collections.abc import Awaitable
from uuid import UUID

from fastapi import APIRouter, Response
from starlette.datastructures import URL

from camelcards.errors import BadRequest, NotFound
from camelcards.jobs.filters import count_jobs, list_jobs
from camelcards.jobs.queries import list_batch_jobs
from camelcards.service import delete
from camelcards_api.access.auth import Manager
from camelcards_api.access.caller import Caller
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.requests.filters import OnlyFilters

router = APIRouter()

_JOBS_NAMED = 5


@router.get("/jobs/delete")
async def ask_about_matches(caller: Manager, filters: OnlyFilters) -> Response:
    if not (search := filters.as_parameters()):
        raise BadRequest("Search for the jobs to delete first.")
    project, back = caller.project.as_reader(), URL("/jobs").include_query_params(**search)
    matches = await caller.query(count_jobs, project, filters)
    counted = filters.as_of(matches.counted_at)
    sample = await caller.query(list_jobs, project, counted, _JOBS_NAMED, None)
    return await render(
        caller.request,
        "delete.html" if matches.jobs else "gone.html",
        count=matches.jobs,
        search=search,
        sample=sample.items,
        back=back,
        action=URL("/jobs/delete").include_query_params(**counted.as_parameters()),
    )


@router.post("/jobs/delete")
async def delete_matches(caller: Manager, filters: OnlyFilters) -> Response:
    done = await caller.run(delete.delete_jobs, filters)
    caller.log(f"Deleted {done.deleted} jobs by {', '.join(filters.as_parameters())}")
    return go_to(caller.request, f"/jobs?deleted={done.deleted}")


@router.get("/jobs/{job_id}/delete")
async def ask_about_job(caller: Manager, job_id: UUID, back: str = "") -> Response:
    listing = URL("/jobs").replace(query=back)
    try:
        job = await caller.job(job_id)
    except NotFound:
        return await _gone(caller, listing)
    return await render(caller.request, "delete.html", job=job, count=1, back=listing)


@router.post("/jobs/{job_id}/delete")
async def delete_job(caller: Manager, job_id: UUID, back: str = "") -> Response:
    listing = URL("/jobs").replace(query=back)
    return await _delete_one(
        caller, caller.write(delete.delete_job, job_id), "job", job_id, listing
    )


@router.get("/batches/{batch_id}/delete")
async def ask_about_batch(caller: Manager, batch_id: UUID, back: str = "") -> Response:
    listing = URL("/batches").replace(query=back)
    try:
        batch = await caller.batch(batch_id)
        sample = (await caller.read(list_batch_jobs, batch_id, _JOBS_NAMED, None)).items
    except NotFound:
        return await _gone(caller, listing)
    return await render(
        caller.request,
        "delete.html",
        batch=batch,
        count=batch.job_count,
        sample=sample,
        back=listing,
    )


@router.post("/batches/{batch_id}/delete")
async def delete_batch(caller: Manager, batch_id: UUID, back: str = "") -> Response:
    listing = URL("/batches").replace(query=back)
    return await _delete_one(
        caller, caller.run(delete.delete_batch, batch_id), "batch", batch_id, listing
    )


async def _delete_one(
    caller: Caller, deletion: Awaitable[None], noun: str, its_id: UUID, listing: URL
) -> Response:
    try:
        await deletion
    except NotFound:
        return await _gone(caller, listing)
    caller.log(f"Deleted the {noun} {its_id}")
    return go_to(caller.request, str(listing.include_query_params(deleted=1)))


async def _gone(caller: Caller, listing: URL) -> Response:
    """Where Back after a deletion ends up, and a double click on Delete without scripts."""
    return await render(caller.request, "gone.html", 404, back=listing)
