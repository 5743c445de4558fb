"""Replies that several routes share."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from camelcards.schemas.jobs import Batch, Job
from camelcards_api.access.site import site_of


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


def csv_download(chunks: Iterable[str | bytes], filename: str) -> CsvResponse:
    return CsvResponse(chunks, headers=saved_as(filename))


def saved_as(filename: str) -> dict[str, str]:
    plain = re.sub(r"[^\w .()+-]", "_", filename, flags=re.ASCII)
    exact = "" if plain == filename else f"; filename*=UTF-8''{quote(filename, safe='')}"
    return {"Content-Disposition": f'attachment; filename="{plain}"{exact}'}


def input_filename(job: Job) -> str:
    """Always a text file's, so that nobody can send a program for others to download."""
    name = _last_part(job) or f"input-{job.id}"
    return name if name.lower().endswith((".txt", ".csv", ".tsv")) else f"{name}.txt"


def hands_filename(job: Job) -> str:
    name = _last_part(job)
    return f"{PurePosixPath(name).stem}-hands.csv" if name else f"hands-{job.id}.csv"


def _last_part(job: Job) -> str:
    return re.split(r"[/\\]", job.name or "")[-1].strip(". ")


def mark_accepted(request: Request, response: Response, work: Job | Batch) -> None:
    response.status_code = 201 if work.finished else 202
    collection = "jobs" if isinstance(work, Job) else "batches"
    response.headers["Location"] = f"{site_of(request).url}/v1/{collection}/{work.id}"


def documented_acceptance(model: type[Job | Batch]) -> dict[int | str, dict[str, Any]]:
    location = {"Location": {"schema": {"type": "string"}, "description": "Where to follow it."}}
    return {
        201: {"model": model, "description": "Finished within `wait`", "headers": location},
        202: {"description": "Accepted: it will reach a final state", "headers": location},
    }
