"""The form that sets up a race. It shares its address with any board that is called `new`."""

import re
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.routing import Match
from starlette.types import Scope

from camelcards.boards.boards import create_board
from camelcards.boards.races.class_list import read_class_list
from camelcards.clock import now
from camelcards.errors import (
    BacklogFull,
    BadRequest,
    Conflict,
    Forbidden,
    Refusal,
    StorageLimitReached,
    Unavailable,
)
from camelcards.projects.keys import Caller
from camelcards.schemas.boards import NewBoard, as_time_zone, load_zone
from camelcards.schemas.names import is_slug, searchable
from camelcards.service.enrol import enrol
from camelcards.storage.rows import BoardRow
from camelcards_api import problems
from camelcards_api.access.auth import Credentials, Manager, anonymous, authenticate
from camelcards_api.pages.manage import MAX_LIST_BYTES, redirect_after_adding
from camelcards_api.pages.reachability import reachability_warnings
from camelcards_api.pages.render import redirect, render
from camelcards_api.problems import describe_validation_errors
from camelcards_api.requests.bodies import read_form, text_field
from camelcards_api.response_cache import find_board
from camelcards_api.state import app_state

DEFAULTS = {
    "title": "Camel Cards race",
    "players": "",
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
    # The suffix of the board's slug, so the same form sent twice makes one race.
    "ticket": "",
}

_DELAYS = {"now": timedelta(), "soon": timedelta(minutes=5)}
_MAX_MINUTES = 525_600


class _RouteWithoutQuery(APIRoute):
    """A URL with a query, such as `/boards/new?part=1`, is left to a board called `new`."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return (Match.NONE, {}) if scope["query_string"] else super().matches(scope)


router = APIRouter(prefix="/boards/new", route_class=_RouteWithoutQuery)


async def _manager_or_viewer_of_new(request: Request, credentials: Credentials) -> Caller:
    try:
        caller = await authenticate(request, credentials)
    except Refusal:
        if not await _board_called_new(request, caller := anonymous()):
            raise
    if not (caller.project.may_manage or await _board_called_new(request, caller)):
        raise Forbidden("insufficient_scope", "This needs a key with the scope manage.")
    return caller


async def _board_called_new(request: Request, caller: Caller) -> BoardRow | None:
    board = await find_board(request, "new")
    return board if board and (board.public or board.project_key == caller.project.key) else None


@router.get("")
async def new_race_page(
    request: Request, caller: Annotated[Caller, Depends(_manager_or_viewer_of_new)]
) -> Response:
    if not caller.project.may_manage:
        return redirect(request, "/boards/new?part=1")
    return await _form(request, caller, DEFAULTS | {"ticket": secrets.token_hex(3)})


@router.post("")
async def new_race_form(request: Request, caller: Manager) -> Response:
    async with read_form(request, MAX_LIST_BYTES, max_files=0) as form:
        sent = {name: text_field(form, name) for name in DEFAULTS}
    try:
        race, class_list = read_race(sent), read_class_list(sent["players"])
        await _create(request, caller, race, may_exist=not sent["slug"].strip())
        await app_state(request).run(enrol, caller.project, race.slug, class_list.names)
    except (BadRequest, Conflict, BacklogFull, StorageLimitReached, Unavailable) as refusal:
        return await _form(request, caller, sent, refusal)
    return redirect_after_adding(request, race.slug, class_list)


async def _create(request: Request, caller: Caller, race: NewBoard, may_exist: bool) -> None:
    try:
        await app_state(request).transact(create_board, caller.project, race)
    except Conflict:
        if not may_exist:
            raise


async def _form(
    request: Request, caller: Caller, sent: Mapping[str, str], refusal: Refusal | None = None
) -> Response:
    response = await render(
        request,
        "new_race.html",
        problems.describe(refusal).status if refusal else 200,
        sent=sent,
        notice=refusal,
        board_called_new=await _board_called_new(request, caller),
        reachability_warnings=await reachability_warnings(request),
    )
    # So that Back brings a new ticket.
    response.headers["Cache-Control"] = "no-store"
    return response


def read_race(sent: Mapping[str, str]) -> NewBoard:
    """Raises `BadRequest`, in the form's own words."""
    opens_at, closes_at = _start(sent), None
    if sent["minutes"].strip():
        minutes = _integer(sent["minutes"], "The length in minutes", 1, _MAX_MINUTES)
        closes_at = opens_at + timedelta(minutes=minutes)
    try:
        return NewBoard(
            slug=_slug(sent),
            kind="race",
            title=sent["title"].strip() or DEFAULTS["title"],
            opens_at=opens_at,
            closes_at=closes_at,
            max_wrong=_integer(sent["max_wrong"], "The number of wrong answers", 1, 10_000),
            penalty_seconds=_integer(sent["penalty_seconds"], "The penalty", 0, 604_800),
            joining=bool(sent["joining"]),
            hints=bool(sent["hints"]),
            public=bool(sent["public"]),
        )
    except ValidationError as error:
        raise BadRequest(describe_validation_errors(error.errors())) from None


def _slug(sent: Mapping[str, str]) -> str:
    if not (chosen := sent["slug"].strip().lower()):
        words = "-".join(re.findall("[a-z0-9]+", searchable(sent["title"])))
        return f"{words[:40].rstrip('-') or 'race'}-{sent['ticket']}"
    if not is_slug(chosen) or chosen == "new":
        raise BadRequest("The address should be 1 to 64 of a-z, 0-9 and -, and not “new”.")
    return chosen


def _integer(text: str, what: str, least: int, most: int) -> int:
    if not (re.fullmatch(r"\d{1,9}", text.strip()) and least <= int(text) <= most):
        raise BadRequest(f"{what} should be a whole number from {least} to {most:,}.")
    return int(text)


def _start(sent: Mapping[str, str]) -> datetime:
    if sent["start"] in _DELAYS:
        return now() + _DELAYS[sent["start"]]
    zone = _zone(sent["zone"].strip())
    try:
        local = datetime.fromisoformat(sent["start_at"]).replace(tzinfo=zone)
    except ValueError:
        raise BadRequest("Choose the day and the time of the start.") from None
    if not now().year - 1 <= local.year <= now().year + 100:
        raise BadRequest("Check the year of the start.")
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise BadRequest(f"The clocks change around {local:%H:%M} that day. Choose another time.")
    if local < now() - timedelta(minutes=5):
        raise BadRequest(f"{local:%F %H:%M} has already passed in {zone}.")
    return local.astimezone(UTC)


def _zone(name: str) -> ZoneInfo:
    try:
        return load_zone(as_time_zone(name))
    except ValueError:
        raise BadRequest("The time zone should be a name such as Europe/Berlin or UTC.") from None
