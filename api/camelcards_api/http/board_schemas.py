"""Standings in the OpenAPI document: a schema for each kind of board, told apart by `kind`.

The code has one model for all kinds. A generated client could not tell which rows it holds.
"""

from typing import Any

from camelcards.schemas.boards import ROW_TYPES, RaceRow, WinningsRow
from camelcards.schemas.events import RaceTop, WinningsTop
from camelcards_api.http.event_schemas import REF

_TOP_TYPES = {WinningsRow: WinningsTop, RaceRow: RaceTop}


def split_by_kind(named: dict[str, Any]) -> None:
    """Replace `Standings` by a choice of `WinningsStandings` and so on, and its events likewise."""
    for name in ("Standings", "StandingsFinalized", "StandingsCorrected"):
        schema, mapping = named[name], {}
        for kind, row_type in ROW_TYPES.items():
            own = {
                "kind": {"type": "string", "const": kind},
                "items": {"type": "array", "items": {"$ref": REF + row_type.__name__}},
                "top": {"$ref": REF + _TOP_TYPES[row_type].__name__},
            }
            properties = {key: own.get(key, shared) for key, shared in schema["properties"].items()}
            title = kind.title() + name
            named[title] = schema | {"title": title, "properties": properties}
            mapping[kind] = REF + title
        named[name] = {
            "oneOf": [{"$ref": ref} for ref in mapping.values()],
            "discriminator": {"propertyName": "kind", "mapping": mapping},
        }
