"""Events in the OpenAPI document: a schema for each type, and the `webhooks` section.

The code has one `Event` model, whose `data` is a dict. Generated clients get a class for each type.
"""

from typing import Any

from pydantic.json_schema import models_json_schema

from camelcards.schemas.events import EVENT_DATA, WEBHOOK_TEST, Event

REF = "#/components/schemas/"

_SIGNATURE_HEADERS = {
    "webhook-id": "The event's id, the same at every attempt.",
    "webhook-timestamp": "When this attempt was signed, in Unix time.",
    "webhook-signature": "`v1,` and an HMAC for each secret in use, with spaces between.",
}
_ANSWERS = {
    "2XX": "The event is delivered",
    "410": "The webhook is disabled",
    "default": "It is sent again later. With 429 or 503, `Retry-After` pauses the webhook",
}


def add_events(document: dict[str, Any]) -> None:
    named = document["components"]["schemas"]
    _, data = models_json_schema(
        [(model, "serialization") for model in EVENT_DATA.values()], ref_template=REF + "{model}"
    )
    for name, schema in data["$defs"].items():
        named.setdefault(name, schema)
    for type, model in EVENT_DATA.items():
        named[_name(type)] = _event(
            _name(type), type={"type": "string", "const": type}, data={"$ref": REF + model.__name__}
        )
    in_feeds = {type: REF + _name(type) for type in EVENT_DATA if type != WEBHOOK_TEST}
    named["UnknownEvent"] = _event(
        "UnknownEvent", type={"type": "string", "not": {"enum": list(in_feeds)}}
    ) | {"description": "An event of a type that a later release adds."}
    named["Event"] |= {
        "oneOf": [{"$ref": ref} for ref in (*in_feeds.values(), REF + "UnknownEvent")],
        "discriminator": {"propertyName": "type", "mapping": in_feeds},
    }
    document["webhooks"] = {type: {"post": _delivery(type)} for type in EVENT_DATA}


def _name(type: str) -> str:
    """Name the schema of a type of event, as `JobFailedEvent` for `job.failed`."""
    return type.title().replace(".", "") + "Event"


def _event(name: str, **properties: dict[str, Any]) -> dict[str, Any]:
    schema = Event.model_json_schema(mode="serialization")
    return schema | {"title": name, "properties": schema["properties"] | properties}


def _delivery(type: str) -> dict[str, Any]:
    header = {"in": "header", "required": True, "schema": {"type": "string"}}
    return {
        "operationId": "on_" + type.replace(".", "_"),
        "summary": type,
        "description": "Signed as in Standard Webhooks. It comes at least once, in no fixed order.",
        "tags": ["Webhooks"],
        "security": [],
        "parameters": [
            {"name": name, "description": text, **header}
            for name, text in _SIGNATURE_HEADERS.items()
        ],
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": {"$ref": REF + _name(type)}}},
        },
        "responses": {status: {"description": text} for status, text in _ANSWERS.items()},
    }
