"""The rules for racers' names, which keep one racer from passing for another."""

import unicodedata
from collections.abc import Iterable

from camelcards.errors import BadRequest, Conflict
from camelcards.schemas.names import without_invisible


class NameTaken(Conflict):
    def __init__(self) -> None:
        super().__init__("name_taken", "Someone has that name. Add a surname or an initial.")


def normalized_name(name: str) -> str:
    """Return the name without its case, its spacing and its invisible characters."""
    folded = unicodedata.normalize("NFKC", without_invisible(name)).casefold()
    return "".join(each for each in folded if unicodedata.category(each) not in ("Zs", "Cf"))


def require_visible_name(name: str) -> None:
    if not normalized_name(name):
        raise BadRequest("A name should have a character that can be seen.")


def require_unique_name(name: str, others: Iterable[str]) -> None:
    if normalized_name(name) in map(normalized_name, others):
        raise NameTaken
