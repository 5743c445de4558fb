"""The page that adds a class list to a race."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response

from camelcards.boards.races.names import taken_names
from camelcards.boards.races.roster import find_race, roster
from camelcards.errors import BadRequest, Refusal
from camelcards.projects.keys import Caller
from camelcards.schemas.names import Slug
from camelcards.service.enrol import enrol
from camelcards_api.access.auth import Manager
from camelcards_api.http.bodies import read_fields
from camelcards_api.pages.class_list_form import (
    CLASS_LIST_FIELDS,
    MAX_LIST_BYTES,
    Preview,
    preview_of,
)
from camelcards_api.pages.render import redirect, render_form
from camelcards_api.state import app_state

router = APIRouter(prefix="/boards/{slug}/manage/players")


@router.get("")
async def add_players_page(request: Request, caller: Manager, slug: Slug) -> Response:
    return await _page(request, caller, slug, {"players": ""})


@router.post("")
async def add_players_form(request: Request, caller: Manager, slug: Slug) -> Response:
    app, preview = app_state(request), None
    sent = await read_fields(request, *CLASS_LIST_FIELDS, limit=MAX_LIST_BYTES)
    try:
        entered = [racer.player for racer in await app.slow_read(roster, caller.project, slug)]
        taken = await app.read(taken_names, caller.project.key, entered)
        preview = await app.reads.run(caller.project.key, preview_of, sent, taken)
        if preview is None:
            raise BadRequest("The list has no names.")
        if not preview.is_confirmed:
            return await _page(request, caller, slug, sent, preview)
        added = await app.slow_write(enrol, caller.project, slug, preview.review.names)
    except Refusal as refusal:
        return await _page(request, caller, slug, sent, preview, refusal)
    return redirect(request, f"/boards/{slug}/manage?added={len(added)}")


async def _page(
    request: Request,
    caller: Caller,
    slug: str,
    sent: Mapping[str, str],
    preview: Preview | None = None,
    refusal: Refusal | None = None,
) -> Response:
    board = await app_state(request).read(find_race, caller.project, slug)
    return await render_form(
        request, "add_players.html", refusal, board=board, sent=sent, preview=preview
    )
