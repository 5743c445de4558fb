"""Read submitted inputs from plain text, JSON or a multipart form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from starlette.datastructures import FormData, UploadFile

from camelcards.errors import BadRequest
from camelcards.schemas.jobs import MAX_BATCH_BYTES, MAX_BATCH_INPUTS
from camelcards.schemas.metadata import MAX_PAIRS, Metadata, from_parameters, is_metadata
from camelcards.schemas.names import Name, strip_control_characters
from camelcards.scoring.parsed_input import MAX_BYTES
from camelcards.scoring.rules import EXAMPLE
from camelcards.service.submit import Input
from camelcards_api.http import bodies
from camelcards_api.http.filters import METADATA, valid_metadata
from camelcards_api.http.problems import refusing_invalid
from camelcards_api.http.query import refuse_repeated

_NAME: TypeAdapter[str] = TypeAdapter(Name)
_MAX_VALUES_IN_A_BATCH = MAX_BATCH_INPUTS * (MAX_PAIRS + 4)


class NewJob(BaseModel):
    model_config = ConfigDict(extra="forbid")

    input: str = Field(examples=[EXAMPLE])
    name: Name | None = Field(None, examples=["example.txt"])
    metadata: Metadata | None = Field(None, examples=[{"run": "monday"}])

    def as_input(self) -> Input:
        return Input(self.input.encode(), self.name, metadata=self.metadata or {})


class NewBatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: Annotated[list[NewJob], Field(min_length=1, max_length=MAX_BATCH_INPUTS)]
    metadata: Metadata | None = Field(None, description="For each input, under its own.")


_FILE = {"type": "string", "format": "binary"}
ONE_INPUT = METADATA | bodies.documented_body(
    {
        "application/json": bodies.json_schema(NewJob),
        # Any other type, such as text/plain, is read in the same way.
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
    }
)
MANY_INPUTS = METADATA | bodies.documented_body(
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
    """Read one input. A `name` or metadata in the query overrides the body's."""
    metadata = from_parameters(request.query_params.items())
    match bodies.media_type(request):
        case "application/json":
            sent = (await bodies.read_json(request, NewJob, MAX_BYTES)).as_input()
        case "multipart/form-data":
            async with bodies.read_form(request, MAX_BYTES, max_files=1) as form:
                [sent] = await _inputs_in(form, "name")
                name = name or _valid_name(bodies.text_field(form, "name"))
                metadata = _metadata_in(form) | metadata
        case _:
            sent = Input(await bodies.read_bytes(request, MAX_BYTES))
    if len(sent.content) > MAX_BYTES:
        raise bodies.too_large("The input", MAX_BYTES)
    return replace(sent, name=name or sent.name, metadata=valid_metadata(sent.metadata | metadata))


async def read_batch(request: Request) -> tuple[Sequence[Input], dict[str, str]]:
    """Return a batch's inputs, and its own metadata."""
    metadata = from_parameters(request.query_params.items())
    if bodies.media_type(request) == "multipart/form-data":
        async with bodies.read_form(request, MAX_BATCH_BYTES, MAX_BATCH_INPUTS) as form:
            sent = await _inputs_in(form)
            metadata = _metadata_in(form) | metadata
    else:
        batch = await bodies.read_json(request, NewBatch, MAX_BATCH_BYTES, _MAX_VALUES_IN_A_BATCH)
        sent = [job.as_input() for job in batch.inputs]
        metadata = (batch.metadata or {}) | metadata
    metadata = valid_metadata(metadata)
    if sum(len(each.content) for each in sent) > MAX_BATCH_BYTES:
        raise bodies.too_large("The batch", MAX_BATCH_BYTES)
    inputs = [replace(each, metadata=valid_metadata(metadata | each.metadata)) for each in sent]
    return inputs, metadata


def _metadata_in(form: FormData) -> dict[str, str]:
    return from_parameters(
        (_unquoted(name), text) for name, text in form.items() if isinstance(text, str)
    )


def _unquoted(name: str) -> str:
    """Restore the quotation marks that a form writes as %22 in a field's or a file's name."""
    return name.replace("%22", '"')


async def files_in(form: FormData) -> list[Input]:
    # A browser sends a file field that was left alone as a part with no name and no content.
    return [
        Input(
            await part.read(), _valid_name(_unquoted(strip_control_characters(part.filename or "")))
        )
        for _, part in form.multi_items()
        if isinstance(part, UploadFile) and (part.filename or part.size)
    ]


async def _inputs_in(form: FormData, *known_fields: str) -> list[Input]:
    """Return the form's files. Any part that would be ignored is refused: it may be an input."""
    advice = "With curl, write -F file=@input.txt"
    if not (files := await files_in(form)):
        raise BadRequest(f"The form has no file. {advice}")
    fields = [name for name, value in form.multi_items() if isinstance(value, str)]
    for name in fields:
        if name not in known_fields and not is_metadata(name):
            raise BadRequest(f"{name[:80]}: is no known field, and has no file name. {advice}")
    refuse_repeated(fields)
    return files


def _valid_name(name: str) -> str:
    with refusing_invalid("name: "):
        return _NAME.validate_python(name)
