"""The one page about a job that shows no answer."""

from uuid import UUID

from fastapi import APIRouter, Response

from camelcards.checker.number_parser import InvalidNumber, read_number
from camelcards.jobs.checks import check_job
from camelcards.scoring.parsed_input import MAX_BYTES
from camelcards_api.access.auth import Reader
from camelcards_api.pages.rendering import render
from camelcards_api.requests.bodies import read_form, text_field

router = APIRouter(prefix="/jobs/{job_id}/check")


@router.get("")
async def check_page(caller: Reader, job_id: UUID) -> Response:
    return await render(caller.request, "check.html", job=await caller.job(job_id))


@router.post("")
async def check_form(caller: Reader, job_id: UUID) -> Response:
    job = await caller.job(job_id)
    async with read_form(caller.request, MAX_BYTES, max_files=0) as form:
        sent = {name: text_field(form, name).strip() for name in ("part", "answer", "ranking")}
    if fault := _fault_in(**sent):
        return await render(caller.request, "check.html", 422, job=job, sent=sent, notice=fault)
    try:
        answer = read_number(sent["answer"]) if sent["answer"] else None
    except InvalidNumber as refusal:
        return await render(caller.request, "check.html", 422, job=job, sent=sent, notice=refusal)
    part, ranking = int(sent["part"]), sent["ranking"] or None
    result = await caller.compute(check_job, job_id, part, answer, ranking)
    return await render(caller.request, "check.html", job=job, sent=sent, result=result)


def _fault_in(part: str, answer: str, ranking: str) -> str | None:
    if part not in ("1", "2"):
        return "Choose part 1 or part 2."
    if not answer and not ranking:
        return "Type your answer, or paste your sorted hands."
    return None
