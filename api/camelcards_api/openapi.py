"""The parts of the OpenAPI document that FastAPI cannot work out from the routes."""

from typing import Any

from camelcards.schemas.problems import Problem
from camelcards_api.problems import MEDIA_TYPE
from camelcards_api.requests.bodies import json_schema

_MEANINGS = {
    401: "The API key is missing or wrong",
    403: "The key's scope is too small, or the Host or Origin is not allowed",
    404: "There is no such thing",
    409: "Not possible in the present state",
    410: "It is no longer kept",
    413: "Too many bytes",
    422: "The input or the request is invalid",
    429: "The backlog is full; see Retry-After",
    503: "The service cannot do this now; see Retry-After",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`: these statuses, and those that any route may give."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {"description": _MEANINGS[status], "content": content}
        for status in sorted({*statuses, 401, 403, 422, 503})
    }


def complete(document: dict[str, Any]) -> None:
    named = document["components"]["schemas"]
    schemas = [named.setdefault("Problem", json_schema(Problem)["schema"])]
    for operations in document["paths"].values():
        for operation in operations.values():
            content = operation.get("requestBody", {}).get("content", {})
            schemas += [body["schema"] for body in content.values()]
    for schema in schemas:
        named.update(schema.pop("$defs", {}))
