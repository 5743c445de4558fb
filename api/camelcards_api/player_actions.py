"""Erase a player. The route and the page share this."""

from camelcards.errors import DatabaseUnavailable, NotFound
from camelcards.projects.keys import Caller
from camelcards.service.erase import erase_player
from camelcards_api.access.auth import audit
from camelcards_api.state import AppState


async def erase(app: AppState, caller: Caller, player: str) -> None:
    try:
        found = await app.slow_write(erase_player, caller.project, player)
    except DatabaseUnavailable:
        # The request that finishes it may find nobody, and so log nothing.
        audit(caller, "Began to erase a player")
        raise
    if not found:
        raise NotFound(
            f"Nobody has the name “{player}”. Either an earlier attempt erased them,"
            " or it is mistyped: case and accents count."
        )
    audit(caller, "Erased a player")
