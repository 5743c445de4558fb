"""Replies that several routes share."""

from collections.abc import Iterable
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from camelcards.schemas.jobs import Batch, Job
from camelcards_api.site import site_of


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


def csv_download(chunks: Iterable[str], filename: str) -> CsvResponse:
    return CsvResponse(
        chunks,
        headers={"Content-Disposition": f'attachment; filename="{filename}"'},
    )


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
