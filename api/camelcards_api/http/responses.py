"""File names, Location headers, links and cookies that several routes share."""

import re
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any

from fastapi import Request, Response

from camelcards.boards.races.roster import Racer
from camelcards.schemas.jobs import Batch, Job
from camelcards.schemas.players import PlayerLink
from camelcards_api.state import app_state


def input_filename(job: Job) -> str:
    """Name a downloaded input. It gets a text extension, so that it cannot be an executable."""
    name = _basename(job) or f"input-{job.id}"
    return name if name.lower().endswith((".txt", ".csv", ".tsv")) else f"{name}.txt"


def hands_filename(job: Job) -> str:
    name = _basename(job)
    return f"{PurePosixPath(name).stem}-hands.csv" if name else f"hands-{job.id}.csv"


def _basename(job: Job) -> str:
    return re.split(r"[/\\]", job.name or "")[-1].strip(". ")


def mark_accepted(request: Request, response: Response, work: Job | Batch) -> None:
    response.status_code = 201 if work.finished else 202
    collection = "jobs" if isinstance(work, Job) else "batches"
    response.headers["Location"] = f"{app_state(request).site.url}/v1/{collection}/{work.id}"


def accepted_responses(model: type[Job | Batch]) -> dict[int | str, dict[str, Any]]:
    location = {"Location": {"schema": {"type": "string"}, "description": "Where to follow it."}}
    return {
        201: {"model": model, "description": "Finished within `wait`", "headers": location},
        202: {"description": "Accepted: it will reach a final state", "headers": location},
    }


def absolute_url(request: Request, path: str) -> str:
    """Add the scheme and the host to a path, so that it works on another device."""
    return (app_state(request).site.url or str(request.base_url).rstrip("/")) + path


def player_link(request: Request, racer: Racer) -> PlayerLink:
    link = absolute_url(request, f"/play/{racer.token}")
    return PlayerLink(player=racer.player, token=racer.token, link=link)


def set_token_cookie(
    request: Request, response: Response, name: str, token: str, lifetime: timedelta, path: str
) -> None:
    secure = request.headers.get("origin", app_state(request).site.url).startswith("https:")
    max_age = int(lifetime.total_seconds())
    response.set_cookie(name, token, max_age, path=path, secure=secure, httponly=True)
