"""What a project knows of a player, across its boards."""

from pydantic import BaseModel, ConfigDict, Field

from camelcards.schemas.boards import Period, RaceRow, WinningsRow
from camelcards.schemas.jobs import Job
from camelcards.schemas.metadata import Metadata
from camelcards.schemas.names import Player
from camelcards.schemas.players import JudgedClaim


class ProfileChanges(BaseModel):
    """Fields that are left out stay."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"display_name": "Ada", "metadata": {"team": "red"}}]},
    )

    display_name: Player | None = Field(None, description="1 to 100 characters. Null removes it.")
    metadata: Metadata | None = Field(None, description="Replaces all pairs. Null removes them.")
    banned: bool = Field(default_factory=bool, strict=True, description="Needs `manage`.")


class Profile(BaseModel):
    player: str
    display_name: str | None
    metadata: dict[str, str]
    banned: bool


class WinningsStanding(WinningsRow):
    board: str


class RaceStanding(RaceRow):
    board: str


class PlayerSummary(Profile):
    standings: list[WinningsStanding | RaceStanding] = Field(
        description="Their row on each board that they are on, in its current period."
    )


class ExportedWinnings(WinningsStanding):
    part: int
    period: Period | None


class ExportedClaim(JudgedClaim):
    board: str


class ExportedJob(Job):
    input: str


class PlayerExport(BaseModel):
    """All that erasing a player would delete."""

    profile: Profile
    standings: list[ExportedWinnings | RaceStanding] = Field(
        description="Their row in each period and part of each board."
    )
    claims: list[ExportedClaim]
    # This must stay the last field, since the jobs are streamed into it.
    jobs: list[ExportedJob] = Field(description="Oldest first, on a board or not.")
