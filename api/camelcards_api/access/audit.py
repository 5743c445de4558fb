"""The audit log's line for a request.

`auth.py` marks every request that needs the scope `manage` and is not a GET, so a new route cannot
forget to. A route calls `audit` only to add a detail, or if it needs less than that scope.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from urllib.parse import quote

from fastapi import Request
from pydantic import BaseModel

from camelcards.infra.logs import audit_log
from camelcards.projects.keys import Caller
from camelcards.schemas.names import as_player


def audit(request: Request, caller: Caller, **details: object) -> None:
    """Have the request logged when it is answered. The details must hold no name or secret."""
    request.state.audited_caller = caller
    request.scope["state"].setdefault("audit_details", {}).update(details)


def player_digest(player: str) -> str:
    """Return what stands for a player in the log, which an erasure cannot reach."""
    return hashlib.sha256(player.encode()).hexdigest()


def settings_in(body: BaseModel) -> dict[str, object]:
    """Return the fields that were sent, but not the values of texts, which may be private."""
    sent = {name: value for name, value in body if name in body.model_fields_set}
    return {
        name: value if isinstance(value, int | float | datetime | None) else "..."
        for name, value in sent.items()
    }


def log_if_audited(request: Request, status: int) -> None:
    if caller := getattr(request.state, "audited_caller", None):
        path = quote(request.scope["path"])
        details = "".join(f" {name}={_as_word(value)}" for name, value in _details(request))
        audit_log.info("%s %s %d%s, by %s", request.method, path, status, details, caller.label)


def _details(request: Request) -> Iterator[tuple[str, object]]:
    with suppress(KeyError, ValueError):
        yield "player", player_digest(as_player(request.query_params["player"]))
    if body := getattr(request.state, "json_body", None):
        yield from settings_in(body).items()
    yield from request.state.audit_details.items()


def _as_word(value: object) -> str:
    return quote(value.isoformat() if isinstance(value, datetime) else str(value).lower(), ":+,")
