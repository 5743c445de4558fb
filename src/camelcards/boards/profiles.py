"""Read players' profiles: their display names, metadata and bans."""

from collections.abc import Collection, Set
from typing import Any

from sqlalchemy import Connection, bindparam, select

from camelcards.errors import BadRequest, Forbidden
from camelcards.infra.database.bulk import in_array
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.pagination import BAD_CURSOR
from camelcards.infra.database.tables import profiles
from camelcards.projects import Project
from camelcards.schemas.names import as_player
from camelcards.schemas.paging import Page
from camelcards.schemas.profiles import Profile

_EVERY_PROFILE = select(*profiles.c[tuple(Profile.model_fields)])
_PROFILES = _EVERY_PROFILE.where(
    profiles.c.project_key == bindparam("project_key"), in_array(profiles.c.player, "players")
)


class PlayerBanned(Forbidden):
    def __init__(self) -> None:
        super().__init__("player_banned", "This player is banned.")


def profiles_of(
    connection: Connection, project_key: int, players: Collection[str]
) -> dict[str, Profile]:
    """Return profiles by player. A player who has none gets an empty one."""
    if not players:
        return {}
    parameters = {"project_key": project_key, "players": list(players)}
    stored = {row.player: row._asdict() for row in connection.execute(_PROFILES, parameters)}
    empty: dict[str, Any] = {"display_name": None, "metadata": {}, "banned": False}
    return {each: Profile(**stored.get(each, empty | {"player": each})) for each in players}


def profile_of(connection: Connection, project_key: int, player: str) -> Profile:
    return profiles_of(connection, project_key, [player])[player]


def banned_among(connection: Connection, players: Set[tuple[int, str]]) -> set[tuple[int, str]]:
    """Return those of these pairs, of a project's key and a player, that are banned."""
    return {
        (key, profile.player)
        for key in {key for key, _ in players}
        for profile in profiles_of(connection, key, [p for k, p in players if k == key]).values()
        if profile.banned
    }


def list_banned(
    connection: Connection, project: Project, limit: int, cursor: str | None
) -> Page[Profile]:
    """List the banned players by id. A profile has no number, so the cursor is an id in hex."""
    try:
        after = as_player(bytes.fromhex(cursor).decode()) if cursor else ""
    except ValueError:
        raise BadRequest(BAD_CURSOR) from None
    banned = _EVERY_PROFILE.where(project.owns(profiles), profiles.c.banned)
    later = banned.where(profiles.c.player > after).order_by(profiles.c.player)
    found = [Profile(**row._asdict()) for row in connection.execute(later.limit(limit + 1))]
    next_cursor = found[limit - 1].player.encode().hex() if len(found) > limit else None
    return Page(items=found[:limit], next_cursor=next_cursor)


def lock_players(connection: Connection, *players: tuple[int, str], shared: bool = False) -> None:
    """Lock players, each given with their project's key. Do so before locking any board.

    Entering a board shares the lock, so a change of profile sees every board that it affects.
    """
    advisory_lock(connection, *(f"player {key} {name}" for key, name in players), shared=shared)
