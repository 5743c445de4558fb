"""One page of a list, with the cursor of the next."""

from typing import Generic, TypeVar

from pydantic import BaseModel, Field

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Pass as `cursor` for more; null at the end.")
