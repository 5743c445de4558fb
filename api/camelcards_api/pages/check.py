"""The one page about a job that shows no answer."""

import re
from uuid import UUID

from fastapi import APIRouter, Request, Response

from camelcards.jobs.checks import check_job
from camelcards.scoring.reading.limits import MAX_BYTES
from camelcards_api.backend import TheBackend
from camelcards_api.pages.rendering import render
from camelcards_api.requests.bodies import read_form, text_field

router = APIRouter(prefix="/jobs/{job_id}/check")

_WHOLE_NUMBER = re.compile(r"-?([0-9]{1,19}|[0-9]{1,3}([,._'\s][0-9]{3}){1,5})")


@router.get("")
async def check_page(backend: TheBackend, job_id: UUID) -> Response:
    return await render("check.html", job=await backend.job(job_id))


@router.post("")
async def check_form(backend: TheBackend, request: Request, job_id: UUID) -> Response:
    job = await backend.job(job_id)
    async with read_form(request, MAX_BYTES, max_files=0) as form:
        sent = {name: text_field(form, name).strip() for name in ("part", "answer", "ranking")}
    if fault := _fault_in(**sent):
        return await render("check.html", 422, job=job, sent=sent, notice=fault)
    answer = int(re.sub("[^-0-9]", "", sent["answer"])) if sent["answer"] else None
    result = await backend.compute(
        lambda service: check_job(
            service, job_id, int(sent["part"]), answer, sent["ranking"] or None
        )
    )
    return await render("check.html", job=job, sent=sent, result=result)


def _fault_in(part: str, answer: str, ranking: str) -> str | None:
    if part not in ("1", "2"):
        return "Choose part 1 or part 2."
    if not answer and not ranking:
        return "Type your answer, or paste your sorted hands."
    if answer and not _WHOLE_NUMBER.fullmatch(answer):
        return "Your answer should be a whole number of up to 19 digits."
    return None
