"""The organiser's page. It may be on a projector, so it shows no link or claimed answer."""

from urllib.parse import urlencode
from uuid import UUID

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from camelcards.boards.races.claim_log import pardon
from camelcards.boards.races.organiser_controls import apply_action
from camelcards.boards.races.organiser_view import get_overview, roster_without_banned
from camelcards.boards.races.roster import find_race, roster
from camelcards.schemas.names import Player, Slug
from camelcards_api.access.audit import audit
from camelcards_api.access.auth import Manager
from camelcards_api.access.security_headers import SecretRoute
from camelcards_api.http.bodies import read_fields
from camelcards_api.http.responses import absolute_url, player_link
from camelcards_api.pages.display_names import names_to_show
from camelcards_api.pages.race_form import read_length
from camelcards_api.pages.reachability import reachability_warnings
from camelcards_api.pages.render import qr_code, redirect, render
from camelcards_api.state import app_state

router = APIRouter(prefix="/boards/{slug}", route_class=SecretRoute)


@router.get("/manage")
async def manage_page(
    request: Request,
    caller: Manager,
    slug: Slug,
    added: int = 0,
    pardoned: UUID | None = None,
    missing: bool = False,
) -> Response:
    app = app_state(request)
    overview = await app.read(get_overview, caller.project, slug)
    await app.hints.compute_missing(caller.project.key, overview.pending_hints)
    claims = (each.claim for player in overview.players for each in player.claims)
    join_address, code = absolute_url(request, "/join"), overview.board.join_code
    return await render(
        request,
        "manage.html",
        **overview._asdict(),
        names=await app.read(
            names_to_show, caller.project.key, *(p.player for p in overview.players)
        ),
        added=added,
        missing=missing,
        pardoned=next((each for each in claims if each.id == pardoned and each.pardoned), None),
        join_address=join_address,
        join_qr=code and await to_thread.run_sync(qr_code, f"{join_address}?code={code}"),
        reachability_warnings=await reachability_warnings(request),
    )


@router.post("/manage")
async def manage_form(request: Request, caller: Manager, slug: Slug) -> Response:
    button, close, minutes = (await read_fields(request, "button", "close", "minutes")).values()
    audit(request, caller, button=button)
    reopen_for = read_length(minutes)
    await app_state(request).write(apply_action, caller.project, slug, button, close, reopen_for)
    return redirect(request, f"/boards/{slug}/manage")


@router.post("/manage/claims/{claim_id}/pardon")
async def pardon_form(
    request: Request,
    caller: Manager,
    slug: Slug,
    claim_id: UUID,
    alone: bool = False,
    undo: bool = False,
) -> Response:
    audit(request, caller, undo=undo)
    claim = await app_state(request).write(pardon, caller.project, slug, claim_id, not undo)
    if alone:
        page = f"/player?{urlencode({'player': claim.player})}"
    else:
        page = "#recent" if undo else f"?pardoned={claim_id}#recent"
    return redirect(request, f"/boards/{slug}/manage{page}")


@router.get("/slips")
async def slips_page(
    request: Request, caller: Manager, slug: Slug, player: Player | None = None
) -> Response:
    app = app_state(request)
    racers = await app.slow_read(roster if player else roster_without_banned, caller.project, slug)
    links = [player_link(request, racer) for racer in racers if player in (None, racer.player)]
    slips = await app.reads.run(
        caller.project.key, lambda: [(each, qr_code(each.link)) for each in links]
    )
    return await render(
        request,
        "slips.html",
        board=await app.read(find_race, caller.project, slug),
        slips=slips,
        names=await app.read(names_to_show, caller.project.key, *(each.player for each in links)),
        reachability_warnings=await reachability_warnings(request),
    )
