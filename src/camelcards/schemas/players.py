"""A race's players and their claims."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from camelcards.checker.findings import Explanation
from camelcards.schemas.boards import Board, Verdict
from camelcards.schemas.jobs import Answer, Part
from camelcards.schemas.names import Player

MAX_NEW_PLAYERS = 1000

MixUp = Literal["other_part", "other_player"]
DEAD_LINK = (
    "This link does not work. The race may have been deleted, or your link removed, replaced or"
    " mistyped. Ask the organiser."
)
REMARKS: dict[MixUp, str] = {
    "other_part": "That number is the answer to the other part.",
    "other_player": "That number is the answer to another player's input. Use your own.",
}


class NewPlayers(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"players": ["Ada", "Grace"]}]}
    )

    players: list[Player] = Field(min_length=1, max_length=MAX_NEW_PLAYERS, fail_fast=True)


class Joining(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"code": "BCD-F34-HJK", "player": "Ada"}]}
    )

    code: str = Field(max_length=100, description="Case, spaces and dashes do not matter.")
    player: Player


class PlayerLink(BaseModel):
    player: str
    token: str = Field(description="For `Authorization: Bearer TOKEN` on `/v1/play…`.")
    link: str = Field(description="The player's own page. Whoever has it plays as them.")


class JudgedClaim(BaseModel):
    id: UUID
    player: str
    part: int
    answer: int | None = Field(description="Null unless the caller may manage, or claimed it.")
    correct: bool
    received_at: datetime
    mistakes: list[str] = Field(description="The ids of the mistakes that give this number.")
    pardoned: bool
    pending: bool = Field(description="Its mistakes are still being worked out.")
    mix_up: MixUp | None = Field(description="What else the number is the right answer to.")


class OwnClaim(JudgedClaim):
    """With hints off, it says nothing of mistakes or of the other part."""

    remark: str | None = Field(description="`mix_up`, in words.")
    explanations: list[Explanation]


class Attempt(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"part": 1, "answer": 6440}]}
    )

    part: Part
    answer: Answer


class OwnVerdict(Verdict):
    repeated: bool = Field(description="The player had tried this wrong number, so it was free.")
    pending: bool = Field(description="A hint may still follow, in `GET /v1/play`.")
    remark: str | None = Field(description="If the number is the answer to something else.")


class PartProgress(BaseModel):
    part: int
    star: bool
    wrong_left: int


class Play(BaseModel):
    """A race as one player sees it."""

    board: Board
    player: str
    stars: int
    claims: list[OwnClaim] = Field(description="Newest first.")
    parts: list[PartProgress]
    rank: int | None = Field(description="As the board shows it: a frozen one does not move.")
