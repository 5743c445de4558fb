from fastapi import APIRouter

from camelcards.boards import entries, standings
from camelcards.schemas.boards import Standings
from camelcards.schemas.names import Slug
from camelcards.schemas.paging import DEFAULT_LIMIT
from camelcards.spreadsheet import records_csv
from camelcards_api.auth import BoardViewer, Manager
from camelcards_api.openapi import problems
from camelcards_api.replies import CsvResponse, csv_download
from camelcards_api.requests.parameters import Around, Cursor, Limit, PlayerName, RankedPart

router = APIRouter(prefix="/v1/boards/{slug}", tags=["Leaderboards"], responses=problems(404))


@router.get("/standings")
async def get_standings(
    caller: BoardViewer,
    slug: Slug,
    part: RankedPart = 1,
    around: Around = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Standings:
    """Players, best first. Equal results share a rank. A public board needs no key."""
    return await caller.read(standings.get_standings, slug, part, limit, cursor, around)


@router.get("/standings.csv", response_class=CsvResponse)
async def export_standings(caller: BoardViewer, slug: Slug, part: RankedPart = 1) -> CsvResponse:
    """Every player, for a spreadsheet. A public board needs no key."""
    fields, rows = await caller.read(standings.export_standings, slug, part)
    return csv_download(records_csv(rows, fields), f"{slug}.csv")


@router.delete("/standings", status_code=204)
async def remove_player(caller: Manager, slug: Slug, player: PlayerName) -> None:
    """Take a player off the board, with all their entries and claims."""
    await caller.write(entries.remove_player, slug, player)
    caller.log(f"Removed a player from the board {slug}")
