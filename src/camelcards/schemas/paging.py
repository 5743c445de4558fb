"""A list comes a page at a time. A cursor is a few integers that say where the last page ended."""

import re
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from camelcards.errors import BadRequest

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000

Item = TypeVar("Item")
Found = TypeVar("Found")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Pass as `cursor` for more; null at the end.")


def read_cursor(cursor: str, length: int = 1) -> list[int]:
    numbers = cursor.split("_")
    if len(numbers) != length or not all(re.fullmatch("-?[0-9]{1,18}", n) for n in numbers):
        raise BadRequest("cursor: should be the next_cursor of this list's previous page")
    return [int(number) for number in numbers]


def next_cursor(
    rows: Sequence[Found], limit: int, position: Callable[[Found], Sequence[int]]
) -> str | None:
    """`rows` was fetched with a limit one higher than the page's, to see whether more follow."""
    return "_".join(map(str, position(rows[limit - 1]))) if len(rows) > limit else None
