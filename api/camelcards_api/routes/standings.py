from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from camelcards.boards import standings
from camelcards.boards.standings_csv import open_export, standings_csv
from camelcards.projects.keys import Caller
from camelcards.schemas.boards import MAX_LISTED_PLAYERS, PeriodSummary, Standings
from camelcards.schemas.names import Name, Player, Slug
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.schemas.times import DateOrTime
from camelcards.service import delete_entries
from camelcards_api.access.auth import BoardViewer, Manager
from camelcards_api.access.security_headers import CORS_HEADERS, use_headers_if_public
from camelcards_api.concurrency.response_cache import cached_response
from camelcards_api.http.downloads import CsvResponse
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import Around, Cursor, Limit, PlayerName, RankedPart, Verbatim
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1/boards/{slug}", tags=["Leaderboards"], responses=problems(404))

Search = Annotated[
    Name | None,
    Query(description="Only names with all these words, ignoring case and accents."),
]
At = Annotated[
    DateOrTime | None,
    Query(description="If the board resets: the period with this time, or this date in its zone."),
]


Players = Annotated[
    list[Player] | None,
    Query(
        max_length=MAX_LISTED_PLAYERS,
        description="Only these players, each with their rank among all. Repeat it for each.",
    ),
]
Frozen = Annotated[
    bool, Query(description="While a race is frozen: the frozen standings, even with `manage`.")
]


def _is_public(caller: Caller) -> bool:
    """Return whether the caller has no key of the board's project, and so has no scopes."""
    return not caller.scopes


async def _open_to_other_sites(request: Request, _: BoardViewer) -> None:
    use_headers_if_public(request, CORS_HEADERS)


@router.get("/standings", response_model=Standings, dependencies=[Depends(_open_to_other_sites)])
async def get_standings(
    request: Request,
    caller: BoardViewer,
    slug: Slug,
    part: RankedPart = 1,
    around: Around = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    search: Search = None,
    at: At = None,
    players: Players = None,
    frozen: Frozen = False,
) -> Response:
    """Players, best first. Equal results share a rank. A public board needs no key."""
    if players and "limit" not in request.query_params:
        limit = MAX_LISTED_PLAYERS

    async def make() -> Response:
        query, app = (slug, part, limit, cursor, around, search, at, players), app_state(request)
        read = app.slow_read if search else app.read
        project = caller.project.as_reader() if frozen else caller.project
        page = await read(standings.get_standings, project, *query)
        document = standings.public_json(page) if _is_public(caller) else page.model_dump_json()
        return Response(document, media_type="application/json")

    return await cached_response(request, caller, make, is_search=bool(search or players))


@router.get("/periods", dependencies=[Depends(_open_to_other_sites)])
async def list_periods(
    request: Request,
    caller: BoardViewer,
    slug: Slug,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[PeriodSummary]:
    """The periods that have players, newest first. A public board needs no key."""
    app = app_state(request)
    return await app.read(standings.list_periods, caller.project, slug, limit, cursor)


@router.get(
    "/standings.csv", response_class=CsvResponse, dependencies=[Depends(_open_to_other_sites)]
)
async def export_standings(
    request: Request,
    caller: BoardViewer,
    slug: Slug,
    part: RankedPart = 1,
    at: At = None,
    frozen: Frozen = False,
    verbatim: Verbatim = False,
) -> CsvResponse:
    """Every player at one moment, for a spreadsheet. A public board needs no key."""
    app = app_state(request)
    project = caller.project.as_reader() if frozen else caller.project
    export = await app.slow_read(open_export, project, slug, part, at)
    name = export.name + ("-frozen" if frozen and export.is_frozen else "")
    lines = standings_csv(app.runtime, export, _is_public(caller), verbatim)
    return CsvResponse(request, caller.project, lines, f"{name}.csv")


@router.delete("/standings", status_code=204)
async def remove_player(request: Request, caller: Manager, slug: Slug, player: PlayerName) -> None:
    """Take a player off the board, with all their entries and claims."""
    await app_state(request).slow_write(delete_entries.remove_player, caller.project, slug, player)
