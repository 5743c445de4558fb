from fastapi import APIRouter, Request

from camelcards.boards import player_standings
from camelcards.boards.profile_updates import change_profile
from camelcards.boards.profiles import list_banned
from camelcards.errors import NotFound
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.schemas.profiles import PlayerExport, PlayerSummary, Profile, ProfileChanges
from camelcards.service import erase
from camelcards.service.export_player import all_but_jobs, with_jobs
from camelcards_api.access.audit import audit, player_digest
from camelcards_api.access.auth import Manager, Reader, Submitter
from camelcards_api.http.bodies import json_body, read_json
from camelcards_api.http.downloads import Download
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import Cursor, Limit, PlayerName, RankedPart
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1/players", tags=["Leaderboards"])


@router.get("", responses=problems())
async def get_player(
    request: Request, caller: Reader, player: PlayerName, part: RankedPart = 1
) -> PlayerSummary:
    """A player's profile, and their rank on each board that they are on."""
    return await app_state(request).slow_read(
        player_standings.get_player, caller.project, player, part
    )


@router.get("/banned", responses=problems())
async def list_banned_players(
    request: Request, caller: Reader, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Profile]:
    """The profiles of the banned players, in the order of their ids."""
    return await app_state(request).slow_read(list_banned, caller.project, limit, cursor)


@router.get("/export", response_model=PlayerExport, responses=problems())
async def export_player(request: Request, caller: Manager, player: PlayerName) -> Download:
    """All that erasing a player would delete, with the input of each of their jobs, streamed."""
    app = app_state(request)
    export = await app.slow_read(all_but_jobs, caller.project, player)
    pieces = with_jobs(app.runtime, caller.project, export)
    download = Download(request, caller.project, pieces, filename=None)
    download.headers["Content-Type"] = "application/json"
    return download


@router.patch("", responses=problems(413), openapi_extra=json_body(ProfileChanges))
async def update_player(request: Request, caller: Submitter, player: PlayerName) -> Profile:
    """Set a player's display name or metadata, or ban them. It shows on every board at once."""
    app, changes = app_state(request), await read_json(request, ProfileChanges)
    profile = await app.slow_transaction(change_profile, caller.project, player, changes)
    if "banned" in changes.model_fields_set:
        audit(request, caller)
    return profile


@router.delete("", status_code=204, responses=problems(404))
async def erase_player(request: Request, caller: Manager, player: PlayerName) -> None:
    """Erase a player from the project: profile, standings, claims, links, jobs and events."""
    audit(request, caller, erase=player_digest(player))
    if not await app_state(request).slow_write(erase.erase_player, caller.project, player):
        raise NotFound(
            f"Nobody has the name “{player}”. Either an earlier attempt erased them,"
            " or it is mistyped: case and accents count."
        )
