from fastapi import APIRouter, Request

from camelcards.boards.races import roster
from camelcards.infra.spreadsheet import records_csv
from camelcards.schemas.names import Slug
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.schemas.players import NewPlayers, PlayerLink
from camelcards.service.enrol import enrol
from camelcards_api.access.auth import Manager
from camelcards_api.access.security_headers import SecretRoute
from camelcards_api.http.bodies import json_body, read_json
from camelcards_api.http.downloads import CsvResponse
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import Cursor, Limit, PlayerName
from camelcards_api.http.responses import player_link
from camelcards_api.state import app_state

router = APIRouter(
    prefix="/v1/boards/{slug}",
    tags=["Races"],
    responses=problems(404, 409),
    route_class=SecretRoute,
)

_MAX_ROSTER_BYTES = 1024 * 1024


@router.post("/players", responses=problems(413, 429), openapi_extra=json_body(NewPlayers))
async def add_players(request: Request, caller: Manager, slug: Slug) -> Page[PlayerLink]:
    """Enter players, even before the start, and get their links: the same at every call."""
    sent = await read_json(request, NewPlayers, _MAX_ROSTER_BYTES)
    racers = await app_state(request).slow_write(enrol, caller.project, slug, sent.players)
    return Page(items=[player_link(request, each) for each in racers], next_cursor=None)


@router.get("/players")
async def list_players(
    request: Request,
    caller: Manager,
    slug: Slug,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[PlayerLink]:
    """The roster, in the order of entering."""
    racers, more = await app_state(request).read(
        roster.roster_page, caller.project, slug, limit, cursor
    )
    return Page(items=[player_link(request, each) for each in racers], next_cursor=more)


@router.get("/players.csv", response_class=CsvResponse)
async def export_players(request: Request, caller: Manager, slug: Slug) -> CsvResponse:
    """The whole roster, for a spreadsheet or a mail merge."""
    racers = await app_state(request).slow_read(roster.roster, caller.project, slug)
    links = [player_link(request, each) for each in racers]
    rows = records_csv(links, list(PlayerLink.model_fields))
    return CsvResponse(request, caller.project, rows, f"{slug}-players.csv")


@router.post("/players/reset")
async def reset_player_link(
    request: Request, caller: Manager, slug: Slug, player: PlayerName
) -> PlayerLink:
    """Give a player a new token. The old one stops working at once."""
    racer = await app_state(request).write(roster.reset_token, caller.project, slug, player)
    return player_link(request, racer)
