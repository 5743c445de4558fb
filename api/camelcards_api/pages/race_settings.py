"""The page that changes a race's title, times and penalties."""

from datetime import timedelta
from typing import Literal

from fastapi import APIRouter, Request, Response

from camelcards.boards.races.organiser_controls import edit_race
from camelcards.boards.races.roster import find_race
from camelcards.errors import Refusal
from camelcards.schemas.names import Slug
from camelcards_api.access.auth import Manager
from camelcards_api.http.bodies import read_fields
from camelcards_api.pages.race_form import read_length, read_settings, read_start, settings_of
from camelcards_api.pages.render import redirect, render_form
from camelcards_api.state import app_state

router = APIRouter(prefix="/boards/{slug}/manage/settings")

_DEFAULTS = {"start": "keep", "start_at": "", "zone": ""}
_FIELDS = ("title", "minutes", "shown_minutes", "max_wrong", "penalty_seconds", *_DEFAULTS)


@router.get("")
async def settings_page(request: Request, caller: Manager, slug: Slug) -> Response:
    board = await app_state(request).read(find_race, caller.project, slug)
    shown = settings_of(board)
    sent = _DEFAULTS | shown | {"shown_minutes": shown["minutes"]}
    return await render_form(request, "race_settings.html", None, board=board, sent=sent)


@router.post("")
async def settings_form(request: Request, caller: Manager, slug: Slug) -> Response:
    app = app_state(request)
    sent = await read_fields(request, *_FIELDS)
    board = await app.read(find_race, caller.project, slug)
    try:
        start = None if sent["start"] == "keep" else read_start(sent)
        # The length that was shown is rounded, and the race may have been extended since.
        length: timedelta | Literal["keep"] | None = "keep"
        if sent["minutes"] != sent["shown_minutes"]:
            length = read_length(sent["minutes"])
        await app.write(edit_race, caller.project, slug, read_settings(sent), start, length)
    except Refusal as refusal:
        return await render_form(request, "race_settings.html", refusal, board=board, sent=sent)
    return redirect(request, f"/boards/{slug}/manage")
