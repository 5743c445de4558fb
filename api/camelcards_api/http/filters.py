"""Filters and metadata in a query, where `metadata.NAME` has no name that FastAPI could declare."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import TypeAdapter, ValidationError

from camelcards.errors import BadRequest
from camelcards.schemas.filters import Filters
from camelcards.schemas.metadata import Metadata, from_parameters, is_metadata
from camelcards_api.http.parameters import refuse_undeclared
from camelcards_api.http.problems import describe_validation_errors

_METADATA: TypeAdapter[dict[str, str]] = TypeAdapter(Metadata)
_PLAIN_FILTERS = [name for name in Filters.model_fields if name != "metadata"]


def read_filters(request: Request, parameters: Sequence[tuple[str, str]]) -> Filters:
    """Strict, because ignoring a parameter would match more jobs than were meant."""
    counts = Counter(name for name, _ in parameters)
    others = counts.keys() - _PLAIN_FILTERS
    refuse_undeclared(request, (name for name in others if not is_metadata(name)))
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise BadRequest(f"{repeated[0][:80]}: should be given once")
    return _filters_among(dict(parameters))


def _filters_among(given: Mapping[str, str]) -> Filters:
    plain = {name: given[name] for name in _PLAIN_FILTERS if name in given}
    try:
        return Filters.model_validate(plain | {"metadata": from_parameters(given.items())})
    except ValidationError as error:
        raise BadRequest(describe_validation_errors(error.errors())) from None


def valid_metadata(pairs: dict[str, str]) -> dict[str, str]:
    try:
        return _METADATA.validate_python(pairs)
    except ValidationError as error:
        raise BadRequest(f"metadata: {describe_validation_errors(error.errors())}") from None


async def _lenient_filters(request: Request) -> Filters:
    """For the list of jobs, whose callers may rely on its ignoring what it does not know."""
    return _filters_among(request.query_params)


async def _strict_filters(request: Request) -> Filters:
    return read_filters(request, request.query_params.multi_items())


LenientFilters = Annotated[Filters, Depends(_lenient_filters)]
StrictFilters = Annotated[Filters, Depends(_strict_filters)]


def _in_query(name: str, schema: dict[str, Any], **more: object) -> dict[str, Any]:
    return {"name": name, "in": "query", "required": False, "schema": schema, **more}


_VALUE = {"type": "string", "maxLength": 512}
_METADATA_PARAMETERS = [
    # An exploded object is OpenAPI's way to say that each of its keys is a parameter.
    _in_query(
        "metadata",
        {
            "title": "MetadataParameters",
            "type": "object",
            "propertyNames": {"pattern": r"^metadata\.", "maxLength": len("metadata.") + 64},
            "additionalProperties": _VALUE,
        },
        style="form",
        explode=True,
        example={},
        description='Any pairs, each name with its prefix: `{"metadata.level": "3"}`.',
    ),
    _in_query("metadata.run", _VALUE, description="The pair that `camelcards submit --run` sets."),
]
_FIELDS = Filters.model_json_schema()["properties"]
METADATA = {"parameters": _METADATA_PARAMETERS}
FILTERS = {
    "parameters": [
        *(_in_query(name, _FIELDS[name]) for name in _PLAIN_FILTERS),
        *_METADATA_PARAMETERS,
    ]
}
