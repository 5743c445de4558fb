"""Leaderboards."""

from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from camelcards.checker.findings import Explanation
from camelcards.schemas.jobs import Answer, Job, Part
from camelcards.schemas.names import Name, Player, Slug
from camelcards.schemas.paging import Page
from camelcards.schemas.times import BoardTime

MAX_LISTED_PLAYERS = 200

Kind = Literal["winnings", "race"]
Keep = Literal["best", "latest", "sum"]
Reset = Literal["daily", "weekly", "monthly"]


@cache
def _time_zones() -> dict[str, str]:
    names = files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    return {name.lower(): name for name in names}


def as_time_zone(name: str) -> str:
    if name.lower() not in _time_zones():
        raise ValueError("should be the name of a time zone, such as Europe/Berlin or UTC")
    return _time_zones()[name.lower()]


@cache
def load_zone(name: str) -> ZoneInfo:
    """Load a zone from `tzdata`. `ZoneInfo(name)` would prefer the system's rules, which vary."""
    with files("tzdata.zoneinfo").joinpath(as_time_zone(name)).open("rb") as rules:
        return ZoneInfo.from_file(rules, key=name)


_TimeZone = Annotated[str, AfterValidator(as_time_zone)]


class BoardChanges(BaseModel):
    """Fields that are left out stay. `slug`, `kind`, `keep`, `reset`, `time_zone` never change."""

    model_config = ConfigDict(extra="forbid")

    slug: Slug | None = None
    kind: Kind | None = None
    title: Name | None = Field(None, description="By default, the slug.")
    public: bool | None = Field(None, description="Show the standings without a key.")
    opens_at: BoardTime | None = None
    closes_at: BoardTime | None = None
    keep: Keep | None = Field(
        None, description="Winnings: which entry counts, or the sum of all. Default: best."
    )
    max_wrong: int | None = Field(
        None, ge=1, le=10_000, description="Race: wrong claims allowed in each part. Default: 10."
    )
    penalty_seconds: int | None = Field(
        None, ge=0, le=604_800, description="Race: added for each wrong claim. Default: 60."
    )
    hints: bool | None = Field(None, description="Race: explain wrong claims. Default: false.")
    reset: Reset | None = Field(
        None, description="Winnings: start afresh each period. Weeks start on Monday."
    )
    time_zone: _TimeZone | None = Field(
        None, description="Winnings: whose midnight starts a period. Default: UTC."
    )
    freezes_at: BoardTime | None = Field(
        None, description="Race: from then on, only `manage` sees the standings move. Null thaws."
    )
    joining: bool | None = Field(
        None, description="Race: players may enrol themselves with `join_code`. Default: false."
    )


class NewBoard(BoardChanges):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"slug": "class-7b", "title": "Class 7B", "kind": "race"}]}
    )

    slug: Slug
    kind: Kind


class Board(BaseModel):
    """The settings of the other kind of board are null."""

    slug: str
    title: str
    kind: str = Field(description="`winnings` or `race`. More may come.")
    public: bool
    opens_at: datetime | None
    closes_at: datetime | None
    keep: Keep | None
    max_wrong: int | None
    penalty_seconds: int | None
    hints: bool | None
    created_at: datetime
    player_count: int = Field(description="Of all periods together.")
    reset: Reset | None = None
    time_zone: str | None = None
    freezes_at: datetime | None = None
    joining: bool | None = None
    join_code: str | None = Field(None, description="While `joining` is on, and only for `manage`.")


_RowPlayer = Annotated[
    str, Field(description="The id. A public reader gets the display name, if there is one.")
]
_DisplayName = Annotated[str | None, Field(description="From the player's profile.")]
_ProfileMetadata = Annotated[
    dict[str, str], Field(description="From the player's profile. Absent for a public reader.")
]


class WinningsRow(BaseModel):
    rank: int
    player: _RowPlayer
    score: int
    job_id: UUID
    submitted_at: datetime
    display_name: _DisplayName = None
    metadata: _ProfileMetadata = {}

    @property
    def name(self) -> str:
        """Return the name that the board's page shows."""
        return self.display_name or self.player


class RaceRow(BaseModel):
    rank: int
    player: _RowPlayer
    stars: int
    seconds: float | None = Field(description="To the last star, with penalties; null with none.")
    wrong: int
    display_name: _DisplayName = None
    metadata: _ProfileMetadata = {}

    @property
    def name(self) -> str:
        """Return the name that the board's page shows."""
        return self.display_name or self.player


ROW_TYPES: dict[str, type[WinningsRow | RaceRow]] = {"winnings": WinningsRow, "race": RaceRow}


class Period(BaseModel):
    starts_at: datetime
    ends_at: datetime


_Final = Annotated[
    bool, Field(description="The period or the board has ended, and all its entries have finished.")
]


class PeriodSummary(Period):
    player_count: int
    final: _Final


class Standings(Page[WinningsRow | RaceRow]):
    kind: str = Field(description="The kind of board, which says what the rows hold.")
    player_count: int = Field(description="In these standings, whatever was searched for.")
    period: Period | None = Field(None, description="Null if the board never resets.")
    final: _Final = False


class PartStanding(BaseModel):
    rank: int
    score: int = Field(description="Of the player's entry that counts, or their sum.")
    improved: bool = Field(description="This entry counts, and beats the score that it replaced.")


class EntryStanding(BaseModel):
    part1: PartStanding
    part2: PartStanding


class EntryJob(Job):
    """A job that is a player's entry on a winnings board."""

    standing: EntryStanding | None = Field(
        None, description="In the entry's period. Null unless the job has succeeded."
    )


class Claim(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"player": "a", "part": 1, "answer": 6440}]}
    )

    player: Player
    part: Part
    answer: Answer


class Verdict(BaseModel):
    correct: bool
    stars: int
    wrong_left: int = Field(description="In the part that was claimed.")
    explanations: list[Explanation] | None = Field(None, description="Null if hints are off.")
    pending: bool = Field(False, description="The hint was not ready in time.")
