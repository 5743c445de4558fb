"""The form that sets up a race."""

import re
import secrets
from collections.abc import Mapping

from fastapi import APIRouter, Request, Response

from camelcards.boards.boards import create_board
from camelcards.boards.races.names import taken_names
from camelcards.boards.races.organiser_controls import planned_minutes
from camelcards.boards.races.organiser_view import roster_without_banned
from camelcards.boards.races.roster import find_race
from camelcards.errors import BadRequest, Conflict, Refusal
from camelcards.projects.idempotency import fingerprint
from camelcards.projects.keys import Caller
from camelcards.schemas.boards import NewBoard
from camelcards.schemas.names import Slug, is_slug, searchable
from camelcards.schemas.players import MAX_NEW_PLAYERS
from camelcards.service.enrol import enrol
from camelcards_api.access.audit import audit, settings_in
from camelcards_api.access.auth import Manager
from camelcards_api.http.bodies import read_fields
from camelcards_api.pages.class_list_form import (
    CLASS_LIST_FIELDS,
    MAX_LIST_BYTES,
    Preview,
    preview_of,
)
from camelcards_api.pages.display_names import names_to_show
from camelcards_api.pages.race_form import (
    DEFAULT_TITLE,
    read_length,
    read_name,
    read_settings,
    read_start,
    settings_of,
)
from camelcards_api.pages.reachability import reachability_warnings
from camelcards_api.pages.render import redirect, render_form
from camelcards_api.state import app_state

router = APIRouter(prefix="/boards")

_DEFAULTS = {
    **dict.fromkeys(CLASS_LIST_FIELDS, ""),
    "title": DEFAULT_TITLE,
    "start": "now",
    "start_at": "",
    "zone": "",
    "minutes": "45",
    "joining": "on",
    "hints": "on",
    "public": "on",
    "max_wrong": "10",
    "penalty_seconds": "60",
    "slug": "",
    # The ids of players who have display names, with tabs between. The class list would show them.
    "kept": "",
    # This is new at each showing, so that two forms that are filled in alike make two races.
    "ticket": "",
}

_SWITCHES = ("joining", "hints", "public")


@router.get("/new")
async def new_race_page(request: Request, caller: Manager) -> Response:
    return await _form(request, caller, _DEFAULTS | {"ticket": secrets.token_hex(3)})


@router.get("/{slug}/manage/again")
async def race_again_page(request: Request, caller: Manager, slug: Slug) -> Response:
    """Show the form for a new race, filled in with this race's settings and players.

    Those who joined by code are left out, because their names must be free for them to join again.
    """
    app = app_state(request)
    board = await app.read(find_race, caller.project, slug)
    racers = await app.slow_read(roster_without_banned, caller.project, slug)
    players = [racer.player for racer in racers if not racer.joined_by_code]
    shown = await app.read(names_to_show, caller.project.key, *players)
    names = [player for player in players if shown[player] == player]
    sent = _DEFAULTS | settings_of(board)
    sent |= {"title": _next_title(board.title), "minutes": str(planned_minutes(board) or "")}
    sent |= {name: "on" if getattr(board, name) else "" for name in _SWITCHES}
    if joiners := len(racers) - len(players):
        sent |= {"joining": "on", "joiners": str(joiners)}
    sent |= {"names": "\n".join(names), "shown": "on" if names else ""}
    sent["ticket"] = secrets.token_hex(3)
    sent["kept"] = "\t".join(player for player in players if shown[player] != player)
    preview = await app.reads.run(caller.project.key, preview_of, sent)
    return await _form(request, caller, sent, preview)


@router.post("/new")
async def new_race_form(request: Request, caller: Manager) -> Response:
    app, preview = app_state(request), None
    sent = await read_fields(request, *_DEFAULTS, limit=MAX_LIST_BYTES)
    kept = _kept(sent)
    try:
        taken = await app.read(taken_names, caller.project.key, kept)
        preview = await app.reads.run(caller.project.key, preview_of, sent, taken)
        race = _read_race(sent)
        if len(kept) > MAX_NEW_PLAYERS:
            raise BadRequest(f"Up to {MAX_NEW_PLAYERS:,} with display names can be entered.")
        if preview and not preview.is_confirmed:
            return await _form(request, caller, sent, preview)
        await _create(request, caller, race, may_exist=not sent["slug"].strip())
        if names := kept + (preview.review.names if preview else []):
            await app.slow_write(enrol, caller.project, race.slug, names)
    except Refusal as refusal:
        return await _form(request, caller, sent, preview, refusal)
    return redirect(request, f"/boards/{race.slug}/manage")


async def _create(request: Request, caller: Caller, race: NewBoard, may_exist: bool) -> None:
    audit(request, caller, **settings_in(race), board=race.slug)
    try:
        await app_state(request).write(create_board, caller.project, race)
    except Conflict:
        if not may_exist:
            raise


async def _form(
    request: Request,
    caller: Caller,
    sent: Mapping[str, str],
    preview: Preview | None = None,
    refusal: Refusal | None = None,
) -> Response:
    app, kept = app_state(request), _kept(sent)
    shown = await app.read(names_to_show, caller.project.key, *kept)
    return await render_form(
        request,
        "new_race.html",
        refusal,
        sent=sent,
        preview=preview,
        kept_names=[shown[player] for player in kept],
        reachability_warnings=await reachability_warnings(request),
    )


def _next_title(title: str) -> str:
    """Number the title, so that players can tell the new race from the old."""
    if numbered := re.fullmatch(r"(.*), round (\d{1,6})", title):
        return f"{numbered[1]}, round {int(numbered[2]) + 1}"
    return f"{title[:230]}, round 2"


def _kept(sent: Mapping[str, str]) -> list[str]:
    return [read_name(player, "kept: a name") for player in sent["kept"].split("\t") if player]


def _read_race(sent: Mapping[str, str]) -> NewBoard:
    opens_at, length = read_start(sent), read_length(sent["minutes"])
    return NewBoard(
        slug=_slug(sent),
        kind="race",
        opens_at=opens_at,
        closes_at=opens_at + length if length else None,
        **read_settings(sent).model_dump(exclude_unset=True),
        **{name: bool(sent[name]) for name in _SWITCHES},
    )


def _slug(sent: Mapping[str, str]) -> str:
    if not (chosen := sent["slug"].strip().lower()):
        words = "-".join(re.findall("[a-z0-9]+", searchable(sent["title"])))
        # The same form sent twice makes one race. One that was changed after Back makes another.
        suffix = fingerprint(list(sent.values()))[:6]
        chosen = f"{words[:40].rstrip('-') or 'race'}-{suffix}"
    if not is_slug(chosen):
        raise BadRequest("The address should be 1 to 64 of a-z, 0-9 and -.")
    return chosen
