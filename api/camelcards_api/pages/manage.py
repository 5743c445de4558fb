"""The organiser's page. It may be on a projector, so it shows no link or claimed answer."""

from typing import Annotated
from urllib.parse import urlencode
from uuid import UUID

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from camelcards.boards.races.claim_log import pardon
from camelcards.boards.races.class_list import ClassList, read_class_list
from camelcards.boards.races.organiser_controls import apply_action
from camelcards.boards.races.organiser_view import get_overview
from camelcards.boards.races.roster import find_race, roster
from camelcards.errors import BacklogFull, BadRequest, Refusal, StorageLimitReached, Unavailable
from camelcards.projects.keys import Caller
from camelcards.schemas.names import Player, Slug
from camelcards.service.enrol import enrol
from camelcards_api import problems
from camelcards_api.access.auth import Manager, audit
from camelcards_api.access.security_headers import SecretRoute
from camelcards_api.pages.reachability import reachability_warnings
from camelcards_api.pages.render import qr_code, redirect, render
from camelcards_api.requests.bodies import read_form, text_field
from camelcards_api.responses import absolute_url, player_link
from camelcards_api.state import app_state

router = APIRouter(prefix="/boards/{slug}", route_class=SecretRoute)

MAX_LIST_BYTES = 1024 * 1024
_MAX_REPEATS_NAMED = 5


@router.get("/manage")
async def manage_page(
    request: Request,
    caller: Manager,
    slug: Slug,
    added: int = 0,
    repeats: int = 0,
    repeat: Annotated[list[Player] | None, Query(max_length=_MAX_REPEATS_NAMED)] = None,
) -> Response:
    return await _page(request, caller, slug, added=added, repeats=repeats, repeated=repeat or [])


@router.post("/manage")
async def manage_form(request: Request, caller: Manager, slug: Slug) -> Response:
    app = app_state(request)
    async with read_form(request, MAX_LIST_BYTES, max_files=0) as form:
        button, close, typed = (text_field(form, n) for n in ("button", "close", "players"))
    if button != "add":
        await app.transact(apply_action, caller.project, slug, button, close)
        if button.endswith("-joining"):
            audit(caller, f"Changed the join code of the board {slug}")
        return redirect(request, f"/boards/{slug}/manage")
    try:
        entered = [racer.player for racer in await app.scan(roster, caller.project, slug)]
        class_list = read_class_list(typed, entered)
        await app.run(enrol, caller.project, slug, class_list.names)
    except (BadRequest, BacklogFull, StorageLimitReached, Unavailable) as refusal:
        return await _page(request, caller, slug, refusal, typed=typed)
    return redirect_after_adding(request, slug, class_list)


@router.post("/manage/claims/{claim_id}/pardon")
async def pardon_form(
    request: Request, caller: Manager, slug: Slug, claim_id: UUID, alone: bool = False
) -> Response:
    claim = await app_state(request).transact(pardon, caller.project, slug, claim_id)
    page = f"/player?{urlencode({'player': claim.player})}" if alone else "#recent"
    return redirect(request, f"/boards/{slug}/manage{page}")


@router.get("/slips")
async def slips_page(
    request: Request, caller: Manager, slug: Slug, player: Player | None = None
) -> Response:
    app = app_state(request)
    racers = await app.scan(roster, caller.project, slug)
    links = [player_link(request, racer) for racer in racers if player in (None, racer.player)]
    slips = await app.reads.run(
        caller.project.key, lambda: [(each, qr_code(each.link)) for each in links]
    )
    return await render(
        request,
        "slips.html",
        board=await app.query(find_race, caller.project, slug),
        slips=slips,
        reachability_warnings=await reachability_warnings(request),
    )


def redirect_after_adding(request: Request, slug: str, class_list: ClassList) -> Response:
    names, repeats = class_list
    news = {"added": len(names), "repeats": len(repeats), "repeat": repeats[:_MAX_REPEATS_NAMED]}
    query = urlencode({name: value for name, value in news.items() if value}, doseq=True)
    return redirect(request, f"/boards/{slug}/manage?{query}".removesuffix("?"))


async def _page(
    request: Request, caller: Caller, slug: str, refusal: Refusal | None = None, **context: object
) -> Response:
    app = app_state(request)
    overview = await app.query(get_overview, caller.project, slug)
    await app.hints.compute_missing(caller.project.key, overview.pending_hints)
    join_address, code = absolute_url(request, "/join"), overview.board.join_code
    return await render(
        request,
        "manage.html",
        problems.describe(refusal).status if refusal else 200,
        **overview._asdict(),
        join_address=join_address,
        join_qr=code and await to_thread.run_sync(qr_code, f"{join_address}?code={code}"),
        reachability_warnings=await reachability_warnings(request),
        notice=refusal,
        **context,
    )
