from collections.abc import Callable
from typing import Annotated, Self
from uuid import UUID

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from camelcards import Check
from camelcards.schemas.jobs import Answer, Part
from camelcards.scoring.parsed_input import MAX_BYTES, MAX_HANDS
from camelcards_api.access.auth import Reader
from camelcards_api.concurrency.checks import Question, check_job
from camelcards_api.http import bodies
from camelcards_api.http.openapi import problems
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1/jobs", tags=["Checks"])


class NewCheck(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"part": 2, "answer": 6440}]}
    )

    part: Part
    answer: Answer | None = None
    ranking: Annotated[list[str], Field(fail_fast=True)] | str | None = Field(
        None,
        description="A list of your program's hands, weakest first, or whatever it printed to show"
        " them, as one string.",
    )

    @field_validator("ranking", mode="wrap")
    @classmethod
    def _refuse_in_one_sentence(cls, sent: object, read: Callable[[object], object]) -> object:
        try:
            return read(sent)
        except ValidationError:
            raise ValueError("should be a string, or a list of strings") from None

    @model_validator(mode="after")
    def _have_something_to_check(self) -> Self:
        if self.answer is None and self.ranking is None:
            raise ValueError("Send an answer, a ranking, or both.")
        return self


@router.post(
    "/{job_id}/checks", responses=problems(404, 409, 413), openapi_extra=bodies.json_body(NewCheck)
)
async def check_answer(request: Request, caller: Reader, job_id: UUID) -> Check:
    """Say whether an answer is right, and if not, why. The right answer is never given away."""
    body = await bodies.read_json_bytes(request, MAX_BYTES)

    def parse() -> Question:
        sent = bodies.parse_json(body, NewCheck, max_values=MAX_HANDS + 10)
        return sent.part, sent.answer, sent.ranking

    return await check_job(app_state(request), caller.project, job_id, parse)
