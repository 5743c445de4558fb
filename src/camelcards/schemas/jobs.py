"""Jobs and batches."""

from datetime import datetime
from typing import Annotated, Literal, TypeVar
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from camelcards.scoring.parser.errors import InputError

MAX_BATCH_INPUTS = 1000
MAX_BATCH_BYTES = 64 * 1024 * 1024
MAX_WAIT_SECONDS = 60

Status = Literal["queued", "running", "succeeded", "failed"]
HandOrder = Literal["line", "-line", "part1", "-part1", "part2", "-part2"]
Part = Annotated[int, Field(ge=1, le=2)]
# Any 64-bit integer, since a wrong answer may have overflowed to a negative number.
Answer = Annotated[int, Field(ge=-(2**63), lt=2**63)]

UNFINISHED: tuple[Status, ...] = ("queued", "running")


class Answers(BaseModel):
    part1: int
    part2: int


class JobError(BaseModel):
    code: str = Field(
        description="`invalid_input`, `attempts_exhausted` or `sum_too_large`. More may come."
    )
    detail: str
    errors: list[InputError]


class Job(BaseModel):
    """One input, and what became of it."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "id": "6f1c2f0e-3b7a-4c55-9d0e-8a1b2c3d4e5f",
                    "name": "input.txt",
                    "status": "succeeded",
                    "batch_id": None,
                    "attempts": 1,
                    "created_at": "2026-12-07T06:00:00.000000Z",
                    "started_at": "2026-12-07T06:00:00.008000Z",
                    "finished_at": "2026-12-07T06:00:00.011000Z",
                    "hand_count": 5,
                    "answers": {"part1": 6440, "part2": 5905},
                    "warnings": [],
                    "error": None,
                    "board": None,
                    "player": None,
                    "metadata": {"run": "monday"},
                    "input_sha256": (
                        "643392ae9086ed257ad4a50a7a28ee42b2700ad525ce3af3305bbb09c9a8f6da"
                    ),
                }
            ]
        }
    )

    id: UUID
    name: str | None
    status: Status
    batch_id: UUID | None
    attempts: int = Field(description="How often a worker has taken the job, across retries.")
    created_at: datetime
    started_at: datetime | None = Field(description="When the latest attempt began.")
    finished_at: datetime | None
    hand_count: int | None = Field(description="In a batch, null until the job has succeeded.")
    answers: Answers | None
    warnings: list[str]
    error: JobError | None
    board: str | None = Field(None, description="The slug, if the job is a board's.")
    player: str | None = None
    metadata: dict[str, str] = {}
    input_sha256: str | None = Field(None, description="Null if release 1.0.0 stored the job.")

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED


class Counts(BaseModel):
    queued: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0


class Batch(BaseModel):
    """Inputs that were sent together, one job each."""

    id: UUID
    created_at: datetime
    finished: bool
    job_count: int
    counts: Counts
    metadata: dict[str, str] = {}


JobOrBatch = TypeVar("JobOrBatch", Job, Batch)
