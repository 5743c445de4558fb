"""The organiser's page. It may be on a projector, so it holds no link and no number."""

from typing import Annotated
from urllib.parse import urlencode
from uuid import UUID

from anyio import to_thread
from fastapi import APIRouter, Query, Response

from camelcards.boards.races.claim_log import pardon
from camelcards.boards.races.class_list import ClassList, read_class_list
from camelcards.boards.races.controls import apply_action
from camelcards.boards.races.organiser_view import get_overview
from camelcards.boards.races.roster import find_race, roster
from camelcards.errors import BacklogFull, BadRequest, Refusal, Unavailable
from camelcards.schemas.names import Player, Slug
from camelcards.service.enrol import enrol
from camelcards_api import problems
from camelcards_api.access.auth import Manager
from camelcards_api.access.caller import Caller
from camelcards_api.access.links import SecretRoute, address_of, link_of
from camelcards_api.pages.reach import obstacles, qr_code
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.requests.bodies import read_form, text_field

router = APIRouter(prefix="/boards/{slug}", route_class=SecretRoute)

MAX_LIST_BYTES = 1024 * 1024
_MOST_REPEATS_NAMED = 5


@router.get("/manage")
async def manage_page(
    caller: Manager,
    slug: Slug,
    added: int = 0,
    repeats: int = 0,
    repeat: Annotated[list[Player] | None, Query(max_length=_MOST_REPEATS_NAMED)] = None,
) -> Response:
    return await _page(caller, slug, added=added, repeats=repeats, repeated=repeat or [])


@router.post("/manage")
async def manage_form(caller: Manager, slug: Slug) -> Response:
    async with read_form(caller.request, MAX_LIST_BYTES, max_files=0) as form:
        button, close, typed = (text_field(form, n) for n in ("button", "close", "players"))
    if button != "add":
        await caller.write(apply_action, slug, button, close)
        if button.endswith("-joining"):
            caller.log(f"Changed the join code of the board {slug}")
        return go_to(caller.request, f"/boards/{slug}/manage")
    try:
        entered = [racer.player for racer in await caller.read(roster, slug)]
        class_list = read_class_list(typed, entered)
        await caller.run(enrol, slug, class_list.names)
    except (BadRequest, BacklogFull, Unavailable) as refusal:
        return await _page(caller, slug, refusal, typed=typed)
    return after_adding(caller, slug, class_list)


@router.post("/manage/claims/{claim_id}/pardon")
async def pardon_form(caller: Manager, slug: Slug, claim_id: UUID, alone: bool = False) -> Response:
    claim = await caller.write(pardon, slug, claim_id)
    page = f"/player?{urlencode({'player': claim.player})}" if alone else "#recent"
    return go_to(caller.request, f"/boards/{slug}/manage{page}")


@router.get("/slips")
async def slips_page(caller: Manager, slug: Slug, player: Player | None = None) -> Response:
    racers = [each for each in await caller.read(roster, slug) if player in (None, each.player)]
    links = [link_of(caller.request, racer) for racer in racers]
    slips = await to_thread.run_sync(
        lambda: [(each, qr_code(each.link)) for each in links], limiter=caller.threads.checks
    )
    return await render(
        caller.request,
        "slips.html",
        board=await caller.read(find_race, slug),
        slips=slips,
        obstacles=await obstacles(caller.request),
    )


def after_adding(caller: Caller, slug: str, class_list: ClassList) -> Response:
    names, repeats = class_list
    news = {"added": len(names), "repeats": len(repeats), "repeat": repeats[:_MOST_REPEATS_NAMED]}
    query = urlencode({name: value for name, value in news.items() if value}, doseq=True)
    return go_to(caller.request, f"/boards/{slug}/manage?{query}".removesuffix("?"))


async def _page(
    caller: Caller, slug: str, refusal: Refusal | None = None, **context: object
) -> Response:
    overview = await caller.read(get_overview, slug)
    await caller.threads.diagnoser.catch_up(overview.pending_hints)
    join_address, code = address_of(caller.request, "/join"), overview.board.join_code
    return await render(
        caller.request,
        "manage.html",
        problems.describe(refusal).status if refusal else 200,
        **overview._asdict(),
        join_address=join_address,
        join_qr=code and await to_thread.run_sync(qr_code, f"{join_address}?code={code}"),
        obstacles=await obstacles(caller.request),
        notice=refusal,
        **context,
    )
