"""Erase a player. The route and the page share this."""

from camelcards.errors import DatabaseUnavailable
from camelcards.projects.keys import Caller
from camelcards.service.erase import erase_player
from camelcards_api.access.auth import audit
from camelcards_api.state import AppState


async def erase(app: AppState, caller: Caller, player: str) -> bool:
    """Returns whether the project had anything of theirs."""
    try:
        found = await app.slow_write(erase_player, caller.project, player)
    except DatabaseUnavailable:
        # The request that finishes it may find nobody, and so log nothing.
        audit(caller, "Began to erase a player")
        raise
    if found:
        audit(caller, "Erased a player")
    return found
