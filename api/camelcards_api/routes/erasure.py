from fastapi import APIRouter

from camelcards.service import erase
from camelcards_api.access.auth import Manager
from camelcards_api.openapi import problems
from camelcards_api.requests.parameters import KnownParameters, PlayerName

router = APIRouter(tags=["Leaderboards"], dependencies=[KnownParameters])


@router.delete("/v1/players", status_code=204, responses=problems())
async def erase_player(caller: Manager, player: PlayerName) -> None:
    """Erase a player from the project: standings, claims, links, jobs, events and deliveries."""
    await caller.run(erase.erase_player, player)
    caller.log("Erased a player")
