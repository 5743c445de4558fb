"""All jobs and all batches, a page at a time."""

from typing import Any, get_args

from fastapi import APIRouter, Request, Response

from camelcards.jobs.browsing import ListPage, browse_batches, browse_jobs
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import Status
from camelcards.schemas.names import strip_control_characters
from camelcards_api.access.auth import Reader
from camelcards_api.access.caller import Caller
from camelcards_api.pages.rendering import render
from camelcards_api.requests.filters import read_filters
from camelcards_api.requests.parameters import Cursor

router = APIRouter()

_ROWS_ON_A_PAGE = 25
_LEFT_EMPTY = {("name", ""), ("status", "")}


@router.get("/jobs")
async def jobs_page(caller: Reader, cursor: Cursor = None, deleted: int | None = None) -> Response:
    filters = _search_in(caller.request)
    leaf = await caller.read(browse_jobs, filters, _ROWS_ON_A_PAGE, cursor)
    return await _show(caller, "jobs.html", filters, leaf, deleted)


@router.get("/batches")
async def batches_page(
    caller: Reader, cursor: Cursor = None, deleted: int | None = None
) -> Response:
    filters = _search_in(caller.request)
    leaf = await caller.read(browse_batches, filters, _ROWS_ON_A_PAGE, cursor)
    return await _show(caller, "batches.html", filters, leaf, deleted)


def _search_in(request: Request) -> Filters:
    """The search form sends its two fields even if they were left empty."""
    given = (
        (name, strip_control_characters(value).strip() if name == "name" else value)
        for name, value in request.query_params.multi_items()
    )
    return read_filters(request, [each for each in given if each not in _LEFT_EMPTY])


async def _show(
    caller: Caller, template: str, filters: Filters, leaf: ListPage[Any], deleted: int | None
) -> Response:
    return await render(
        caller.request,
        template,
        scopes=caller.grant.scopes,
        search=filters.as_parameters(),
        statuses=get_args(Status),
        back=caller.request.url.remove_query_params("deleted").query,
        leaf=leaf,
        deleted=deleted,
    )
