"""Filters and metadata in a query, where `metadata.NAME` has no name that FastAPI could declare."""

from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import TypeAdapter

from camelcards.schemas.filters import Filters
from camelcards.schemas.metadata import Metadata, from_parameters, is_metadata
from camelcards_api.http.problems import refusing_invalid
from camelcards_api.http.query import refuse_repeated

_METADATA: TypeAdapter[dict[str, str]] = TypeAdapter(Metadata)
_PLAIN_FILTERS = [name for name in Filters.model_fields if name != "metadata"]


def read_filters(parameters: Iterable[tuple[str, str]]) -> Filters:
    """Return the filters among the parameters. The others are left to the route or page."""
    given = [each for each in parameters if each[0] in _PLAIN_FILTERS or is_metadata(each[0])]
    refuse_repeated(name for name, _ in given)
    plain = {name: value for name, value in given if name in _PLAIN_FILTERS}
    with refusing_invalid():
        return Filters.model_validate(plain | {"metadata": from_parameters(given)})


def valid_metadata(pairs: dict[str, str]) -> dict[str, str]:
    with refusing_invalid("metadata: "):
        return _METADATA.validate_python(pairs)


async def _filters_in_query(request: Request) -> Filters:
    return read_filters(request.query_params.multi_items())


JobFilters = Annotated[Filters, Depends(_filters_in_query)]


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
