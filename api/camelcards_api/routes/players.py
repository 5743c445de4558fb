from fastapi import APIRouter

from camelcards.boards.races import roster
from camelcards.schemas.names import Slug
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.schemas.players import NewPlayers, PlayerLink
from camelcards.service.enrol import enrol
from camelcards.spreadsheet import records_csv
from camelcards_api.access.auth import Manager
from camelcards_api.access.links import SecretRoute, link_of
from camelcards_api.openapi import problems
from camelcards_api.replies import CsvResponse, csv_download
from camelcards_api.requests.bodies import json_body, read_json
from camelcards_api.requests.parameters import Cursor, KnownParameters, Limit, PlayerName

router = APIRouter(
    prefix="/v1/boards/{slug}",
    tags=["Races"],
    responses=problems(404, 409),
    dependencies=[KnownParameters],
    route_class=SecretRoute,
)

_MAX_ROSTER_BYTES = 1024 * 1024


@router.post("/players", responses=problems(413, 429), openapi_extra=json_body(NewPlayers))
async def add_players(caller: Manager, slug: Slug) -> Page[PlayerLink]:
    """Enter players, even before the start, and get their links: the same at every call."""
    sent = await read_json(caller.request, NewPlayers, _MAX_ROSTER_BYTES)
    racers = await caller.run(enrol, slug, sent.players)
    return Page(items=[link_of(caller.request, each) for each in racers], next_cursor=None)


@router.get("/players")
async def list_players(
    caller: Manager, slug: Slug, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[PlayerLink]:
    """The roster, in the order of entering."""
    racers, more = await caller.read(roster.roster_page, slug, limit, cursor)
    return Page(items=[link_of(caller.request, each) for each in racers], next_cursor=more)


@router.get("/players.csv", response_class=CsvResponse)
async def export_players(caller: Manager, slug: Slug) -> CsvResponse:
    """The whole roster, for a spreadsheet or a mail merge."""
    links = [link_of(caller.request, each) for each in await caller.read(roster.roster, slug)]
    return csv_download(records_csv(links, list(PlayerLink.model_fields)), f"{slug}-players.csv")


@router.post("/players/reset")
async def reset_player_link(caller: Manager, slug: Slug, player: PlayerName) -> PlayerLink:
    """Give a player a new token. The old one stops working at once."""
    racer = await caller.write(roster.reset_token, slug, player)
    caller.log(f"Replaced a player's link on the board {slug}")
    return link_of(caller.request, racer)
