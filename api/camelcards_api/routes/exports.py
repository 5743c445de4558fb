from typing import Annotated

from fastapi import APIRouter, Query

from camelcards.jobs import exports
from camelcards_api.access.auth import Reader
from camelcards_api.openapi import problems
from camelcards_api.replies import CsvResponse, csv_download
from camelcards_api.requests.filters import FILTERS, OnlyFilters

router = APIRouter(prefix="/v1", tags=["Jobs"], responses=problems())

Verbatim = Annotated[
    bool, Query(description="For programs: no byte order mark, and no `'` before a formula.")
]


@router.get("/jobs.csv", response_class=CsvResponse, openapi_extra=FILTERS)
async def export_jobs(
    caller: Reader, filters: OnlyFilters, verbatim: Verbatim = False
) -> CsvResponse:
    """A row for each job that matches, newest first, streamed."""
    return csv_download(await caller.run(exports.export_jobs, filters, verbatim), "jobs.csv")


@router.get("/hands.csv", response_class=CsvResponse, openapi_extra=FILTERS)
async def export_all_hands(
    caller: Reader, filters: OnlyFilters, verbatim: Verbatim = False
) -> CsvResponse:
    """A row for each hand of those jobs, with `job_id` and `job_name`, streamed."""
    return csv_download(await caller.run(exports.export_all_hands, filters, verbatim), "hands.csv")
