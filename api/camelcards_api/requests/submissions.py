"""The forms in which inputs are sent."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from starlette.datastructures import FormData, UploadFile

from camelcards.errors import BadRequest
from camelcards.jobs.submit import Input
from camelcards.schemas.jobs import MAX_BATCH_BYTES, MAX_BATCH_INPUTS
from camelcards.schemas.names import Name, visible_part
from camelcards.scoring.reading.limits import MAX_BYTES
from camelcards.scoring.rules import EXAMPLE
from camelcards_api.problems import name_faults
from camelcards_api.requests import bodies

_NAME: TypeAdapter[str] = TypeAdapter(Name)


class NewJob(BaseModel):
    model_config = ConfigDict(extra="forbid")

    input: str = Field(examples=[EXAMPLE])
    name: Name | None = Field(None, examples=["example.txt"])

    def as_input(self) -> Input:
        return Input(self.input.encode(), self.name)


class NewBatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: Annotated[list[NewJob], Field(min_length=1, max_length=MAX_BATCH_INPUTS)]


_FILE = {"type": "string", "format": "binary"}
ONE_INPUT = bodies.documented_body(
    {
        "text/plain": {"schema": {"type": "string"}, "example": EXAMPLE},
        "application/json": bodies.json_schema(NewJob),
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
    }
)
MANY_INPUTS = bodies.documented_body(
    {
        "application/json": bodies.json_schema(NewBatch),
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "properties": {"files": {"type": "array", "items": _FILE, "minItems": 1}},
                "required": ["files"],
            }
        },
    }
)


async def read_input(request: Request, name: str | None) -> Input:
    """A `name` from the query outranks one in the body."""
    match bodies.media_type(request):
        case "application/json":
            sent = (await bodies.read_json(request, NewJob, MAX_BYTES)).as_input()
        case "multipart/form-data":
            async with bodies.read_form(request, MAX_BYTES, max_files=1) as form:
                [sent] = _require_some(await files_in(form))
                name = name or _valid_name(bodies.text_field(form, "name"))
        case _:
            sent = Input(await bodies.read_bytes(request, MAX_BYTES))
    if len(sent.content) > MAX_BYTES:
        raise bodies.too_large("The input", MAX_BYTES)
    return Input(sent.content, name or sent.name)


async def read_batch(request: Request) -> Sequence[Input]:
    if bodies.media_type(request) == "multipart/form-data":
        async with bodies.read_form(request, MAX_BATCH_BYTES, MAX_BATCH_INPUTS) as form:
            sent = _require_some(await files_in(form))
    else:
        batch = await bodies.read_json(request, NewBatch, MAX_BATCH_BYTES)
        sent = [job.as_input() for job in batch.inputs]
    if sum(len(each.content) for each in sent) > MAX_BATCH_BYTES:
        raise bodies.too_large("The batch", MAX_BATCH_BYTES)
    return sent


async def files_in(form: FormData) -> list[Input]:
    # A browser sends a file field that was left alone as a part with no name and no content.
    # It writes a quotation mark in a file's name as %22.
    return [
        Input(await part.read(), _valid_name(visible_part(part.filename or "").replace("%22", '"')))
        for _, part in form.multi_items()
        if isinstance(part, UploadFile) and (part.filename or part.size)
    ]


def _require_some(files: list[Input]) -> list[Input]:
    if not files:
        raise BadRequest("The form has no file. With curl, write -F file=@input.txt")
    return files


def _valid_name(name: str) -> str:
    try:
        return _NAME.validate_python(name)
    except ValidationError as error:
        raise BadRequest(f"name: {name_faults(error.errors())}") from None
