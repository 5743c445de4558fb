"""The parts of the OpenAPI document that FastAPI cannot work out from the routes."""

from typing import Any

from fastapi import FastAPI

from camelcards.schemas.problems import Problem
from camelcards_api.access.auth import OPTIONAL_KEY
from camelcards_api.http.board_schemas import split_by_kind
from camelcards_api.http.bodies import json_schema
from camelcards_api.http.event_schemas import REF, add_events
from camelcards_api.http.problems import MEDIA_TYPE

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
    """Describe a route's errors: these statuses, and those that any route may give."""
    content = {MEDIA_TYPE: {"schema": {"$ref": REF + "Problem"}}}
    return {
        status: {"description": _MEANINGS[status], "content": content}
        for status in sorted({*statuses, 401, 403, 422, 503})
    }


def build_document(app: FastAPI) -> dict[str, Any]:
    document = FastAPI.openapi(app)
    named = document["components"]["schemas"]
    _add_component(named, json_schema(Problem)["schema"])
    operations = [each for path in document["paths"].values() for each in path.values()]
    for operation in operations:
        if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            body["schema"] = _add_component(named, body["schema"])
        for parameter in operation.get("parameters", []):
            if parameter.get("explode"):
                parameter["schema"] = _add_component(named, parameter["schema"])
    _mark_optional_keys(document, operations)
    add_events(document)
    split_by_kind(named)
    return document


def _add_component(named: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Name a schema and return a reference to it, so that generated clients use the name."""
    if "title" not in schema:
        return schema
    named.update(schema.pop("$defs", {}))
    named[schema["title"]] = schema
    return {"$ref": REF + schema["title"]}


def _mark_optional_keys(document: dict[str, Any], operations: list[dict[str, Any]]) -> None:
    """Declare an optional key on the document, since generators take a route's for required."""
    del document["components"]["securitySchemes"][OPTIONAL_KEY]
    document["security"] = [{"apiKey": []}, {}]
    for operation in operations:
        if {OPTIONAL_KEY: []} in operation.setdefault("security", []):
            del operation["security"]
