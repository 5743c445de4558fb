"""Events, and the feed that lists them."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from camelcards.schemas.boards import Period, RaceRow, WinningsRow
from camelcards.schemas.jobs import Batch, Job

EventType = Literal[
    "job.succeeded",
    "job.failed",
    "batch.finished",
    "claim.judged",
    "standings.finalized",
    "standings.corrected",
]
# Sent to one webhook on request. It is in no feed, and cannot be subscribed to.
WEBHOOK_TEST = "webhook.test"


class Event(BaseModel):
    id: UUID
    type: str = Field(description="More types may come.", examples=["job.succeeded"])
    timestamp: datetime
    data: dict[str, Any] = Field(description="It depends on the type.")
    cursor: str | None = Field(
        None,
        description="In the feed: where to carry on after this event.",
        exclude_if=lambda cursor: cursor is None,
    )


class Feed(BaseModel):
    items: list[Event]
    next_cursor: str = Field(description="Pass as `cursor` for what comes next. Never null.")


class ClaimJudged(BaseModel):
    board: str
    player: str
    part: int
    correct: bool
    stars: int


class WinningsTop(BaseModel):
    part1: list[WinningsRow]
    part2: list[WinningsRow]


class RaceTop(BaseModel):
    race: list[RaceRow]


class StandingsFinalized(BaseModel):
    board: str
    kind: str = Field(description="The kind of board, which says what `top` holds.")
    period: Period | None = Field(description="Null if the board never resets.")
    player_count: int
    top: WinningsTop | RaceTop = Field(description="The first 100 rows of the standings.")


class StandingsCorrected(StandingsFinalized):
    revision: int = Field(description="Counts the corrections of this board and period, from 1.")


class WebhookTest(BaseModel):
    webhook_id: UUID


EVENT_DATA: dict[str, type[BaseModel]] = {
    "job.succeeded": Job,
    "job.failed": Job,
    "batch.finished": Batch,
    "claim.judged": ClaimJudged,
    "standings.finalized": StandingsFinalized,
    "standings.corrected": StandingsCorrected,
    WEBHOOK_TEST: WebhookTest,
}
