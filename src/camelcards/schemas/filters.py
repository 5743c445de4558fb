"""Which jobs to list, count, export or delete. `jobs/filters.py` turns this into SQL."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from camelcards.schemas.jobs import Status
from camelcards.schemas.metadata import Metadata, as_parameters
from camelcards.schemas.names import Name, Player, Slug, searchable
from camelcards.schemas.times import Time

ExportTable = Literal["jobs", "hands"]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("should not be empty")
    return text


def _with_a_word(text: str) -> str:
    _not_blank(searchable(text))
    return text


def _with_values(metadata: dict[str, str]) -> dict[str, str]:
    if empty := [name for name, value in metadata.items() if not value]:
        raise ValueError(f"the value of {empty[0]} should not be empty")
    return metadata


class Filters(BaseModel):
    """A job must match them all. An empty one is refused, since it is seldom what was meant."""

    model_config = ConfigDict(extra="forbid")

    status: Status | None = None
    name: Annotated[Name, AfterValidator(_not_blank)] | None = Field(
        None, description="A part of the name, in any case."
    )
    metadata: Annotated[Metadata, AfterValidator(_with_values)] = {}
    batch_id: UUID | None = None
    board: Slug | None = Field(None, description="The slug of the job's board.")
    player: Player | None = Field(None, description="Whose job it is, on a board or not.")
    created_after: Time | None = None
    created_before: Time | None = None
    search: Annotated[Name, AfterValidator(_with_a_word)] | None = Field(
        None, description="Words of the name, in any order and case, with or without accents."
    )

    def as_parameters(self) -> dict[str, str]:
        """Return the filters as query parameters."""
        plain = self.model_dump(mode="json", exclude_none=True, exclude={"metadata"})
        return plain | as_parameters(self.metadata)

    def as_of(self, time: datetime) -> "Filters":
        """Return the same filters, limited to jobs created before `time`."""
        return self.model_copy(update={"created_before": min(time, self.created_before or time)})


class Matches(BaseModel):
    """How much the filters match."""

    jobs: int
    hands: int = Field(description="Of those that have succeeded.")
    in_races: int = Field(description="Those that are players' inputs in a race.")
    kept: int = Field(description="Those that a deletion would keep.")
    counted_at: datetime = Field(description="Pass as `created_before` to leave out later jobs.")


class Deletion(BaseModel):
    deleted: int
    kept: int = Field(
        description="Jobs that match, but are on a board. The filter `board` or `player` deletes"
        " a winnings board's. A race's are always kept."
    )
