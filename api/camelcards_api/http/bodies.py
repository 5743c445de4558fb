"""Read a body as bytes, JSON or a form, and stop the moment that it passes its limit."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from camelcards.errors import BadRequest, TooLarge
from camelcards.schemas.metadata import MAX_PAIRS
from camelcards_api.http.problems import refusing_invalid
from camelcards_api.http.upload_limits import uploader
from camelcards_api.state import app_state

Model = TypeVar("Model", bound=BaseModel)

SMALL_BODY_BYTES = 64 * 1024
_MAX_FORM_FIELDS = MAX_PAIRS + 16
_MAX_CONTAINERS = 5000


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def too_large(what: str, limit: int) -> TooLarge:
    size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
    return TooLarge(f"{what} is larger than {size}.")


async def _stream(request: Request, limit: int, wrapping: int) -> AsyncGenerator[bytes, None]:
    """Yield the body up to its limit. Starlette's own limit would reply in plain text."""
    if int(request.headers.get("content-length", 0)) > limit + wrapping:
        raise too_large("The request", limit)
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        if received > limit + wrapping:
            raise too_large("The request", limit)
        yield chunk


async def read_bytes(request: Request, limit: int, wrapping: int = 0) -> bytes:
    return b"".join([chunk async for chunk in _stream(request, limit, wrapping)])


async def read_json(
    request: Request, model: type[Model], limit: int = SMALL_BODY_BYTES, max_values: int = 10_000
) -> Model:
    body = await read_json_bytes(request, limit)
    if len(body) <= SMALL_BODY_BYTES:
        parsed = parse_json(body, model, max_values)
    else:
        parsed = await app_state(request).writes.run(
            uploader(request.scope), parse_json, body, model, max_values
        )
    request.state.json_body = parsed  # The audit log says which settings were sent.
    return parsed


async def read_json_bytes(request: Request, limit: int) -> bytes:
    """Read JSON whose content is up to `limit`. Escapes such as `\\n` may add a quarter."""
    return await read_bytes(request, limit, wrapping=limit // 4)


def parse_json(body: bytes, model: type[Model], max_values: int) -> Model:
    # Values are counted first, because pydantic takes 700 MiB to refuse 9 MiB of small objects.
    if _has_more_than(max_values, b",", body):
        raise BadRequest(f"The JSON has more than {max_values:,} values.")
    if any(_has_more_than(_MAX_CONTAINERS, mark, body) for mark in (b"[", b"{")):
        raise BadRequest(f"The JSON has more than {_MAX_CONTAINERS:,} arrays or objects.")
    with refusing_invalid():
        return model.model_validate_json(body, strict=True)


def _has_more_than(limit: int, mark: bytes, body: bytes) -> bool:
    """Return whether the JSON has more than `limit` of this mark outside its strings."""
    if body.count(mark) <= limit:
        return False
    pieces = body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * limit)
    between_strings = pieces[::2]
    return len(pieces) > 4 * limit or sum(piece.count(mark) for piece in between_strings) > limit


class TooManyFiles(BadRequest):
    """A form has too many files. `fields` are the text fields that came before them."""

    def __init__(self, detail: str, fields: FormData) -> None:
        super().__init__(detail)
        self.fields = fields


class _FormParser(MultiPartParser):
    is_complete = False

    def on_end(self) -> None:
        self.is_complete = True


@asynccontextmanager
async def read_form(request: Request, limit: int, max_files: int) -> AsyncIterator[FormData]:
    """Read a form whose content is up to `limit`. Each part's headers may add 2 KiB."""
    if media_type(request) != "multipart/form-data":
        raise BadRequest("The form should be sent as multipart/form-data.")
    stream = _stream(request, limit, wrapping=(max_files + _MAX_FORM_FIELDS) * 2048)
    parser = _FormParser(
        request.headers,
        stream,
        max_files=max_files,
        max_fields=_MAX_FORM_FIELDS,
        max_part_size=2 * limit,
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            fields = FormData([each for each in parser.items if isinstance(each[1], str)])
            raise TooManyFiles(error.message, fields) from None
        raise BadRequest(error.message) from None
    try:
        if not parser.is_complete:
            raise BadRequest("The form is cut short: it has no closing boundary.")
        yield form
    finally:
        await form.close()


async def read_fields(
    request: Request, *names: str, limit: int = SMALL_BODY_BYTES
) -> dict[str, str]:
    """Read these fields of a form that has no files. A missing field is an empty string."""
    async with read_form(request, limit, max_files=0) as form:
        return {name: text_field(form, name) for name in names}


def text_field(form: FormData, name: str) -> str:
    value = form.get(name)
    return value if isinstance(value, str) else ""


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Describe a body for the OpenAPI document. FastAPI describes only those that it reads."""
    return {"schema": model.model_json_schema(ref_template="#/components/schemas/{model}")}


def documented_body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    return documented_body({"application/json": json_schema(model)})
