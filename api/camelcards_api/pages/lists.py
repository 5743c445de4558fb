"""All jobs and all batches, a page at a time."""

from typing import Any, get_args

from fastapi import APIRouter, Request, Response

from camelcards.jobs.browsing import ListPage, browse_batches, browse_jobs
from camelcards.projects.keys import Caller
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import Status
from camelcards.text import UNSAFE_CHARACTER
from camelcards_api.access.auth import Reader
from camelcards_api.http.filters import read_filters
from camelcards_api.http.parameters import Cursor
from camelcards_api.pages.display_names import search_to_show, with_display_names
from camelcards_api.pages.render import render
from camelcards_api.state import app_state

router = APIRouter()

_ROWS_PER_PAGE = 25
_TEXT_FIELDS = ("search", "name")
_EMPTY_FIELDS = {(name, "") for name in (*_TEXT_FIELDS, "status")}


@router.get("/jobs")
async def jobs_page(
    request: Request, caller: Reader, cursor: Cursor = None, deleted: int | None = None
) -> Response:
    app, filters = app_state(request), _search_in(request)
    page = await app.slow_read(browse_jobs, caller.project, filters, _ROWS_PER_PAGE, cursor)
    page = page._replace(items=await app.read(with_display_names, caller.project, page.items))
    return await _show(request, caller, "jobs.html", filters, page, deleted)


@router.get("/batches")
async def batches_page(
    request: Request, caller: Reader, cursor: Cursor = None, deleted: int | None = None
) -> Response:
    app, filters = app_state(request), _search_in(request)
    page = await app.slow_read(browse_batches, caller.project, filters, _ROWS_PER_PAGE, cursor)
    return await _show(request, caller, "batches.html", filters, page, deleted)


def _search_in(request: Request) -> Filters:
    """Read the search form's filters, without its empty fields or the tabs that a paste brings."""
    given = (
        (name, UNSAFE_CHARACTER.sub(" ", value).strip() if name in _TEXT_FIELDS else value)
        for name, value in request.query_params.multi_items()
    )
    return read_filters(each for each in given if each not in _EMPTY_FIELDS)


async def _show(
    request: Request,
    caller: Caller,
    template: str,
    filters: Filters,
    page: ListPage[Any],
    deleted: int | None,
) -> Response:
    return await render(
        request,
        template,
        scopes=caller.scopes,
        search=filters.as_parameters(),
        shown_search=await app_state(request).read(search_to_show, caller.project, filters),
        statuses=get_args(Status),
        back=request.url.remove_query_params("deleted").query,
        page=page,
        deleted=deleted,
    )
