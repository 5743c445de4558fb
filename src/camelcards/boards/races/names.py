"""Keep one racer from passing for another."""

from collections.abc import Collection

from sqlalchemy import Connection

from camelcards.boards.profiles import profiles_of
from camelcards.errors import Conflict
from camelcards.schemas.names import normalized_name


class NameTaken(Conflict):
    def __init__(self) -> None:
        super().__init__("name_taken", "Someone has that name. Add a surname or an initial.")


def taken_names(connection: Connection, project_key: int, players: Collection[str]) -> set[str]:
    """Return these players' ids and display names, normalized."""
    profiles = profiles_of(connection, project_key, players).values()
    display_names = (each.display_name for each in profiles if each.display_name)
    return set(map(normalized_name, [*players, *display_names]))


def require_unique_name(
    connection: Connection, project_key: int, name: str, others: Collection[str]
) -> None:
    if normalized_name(name) in taken_names(connection, project_key, others):
        raise NameTaken
