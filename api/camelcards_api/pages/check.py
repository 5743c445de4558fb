"""The page for checking an answer. It never shows the job's own answers."""

from urllib.parse import urlencode
from uuid import UUID

from fastapi import APIRouter, Request, Response

from camelcards.checker.number_parser import InvalidNumber, read_number
from camelcards.errors import BadRequest
from camelcards.projects.keys import Caller
from camelcards.schemas.jobs import Job
from camelcards.scoring.parsed_input import MAX_BYTES
from camelcards_api.access.auth import Reader
from camelcards_api.concurrency.checks import check_job
from camelcards_api.http.bodies import read_fields
from camelcards_api.pages.display_names import get_job_to_show
from camelcards_api.pages.render import redirect, render
from camelcards_api.state import app_state

router = APIRouter(prefix="/jobs/{job_id}/check")

_MAX_QUERY_LENGTH = 1000


@router.get("")
async def check_page(
    request: Request, caller: Reader, job_id: UUID, part: str = "1", answer: str | None = None
) -> Response:
    job = await app_state(request).read(get_job_to_show, caller.project, job_id)
    if answer is None:
        return await render(request, "check.html", job=job)
    return await _check(request, caller, job, {"part": part, "answer": answer, "ranking": ""})


@router.post("")
async def check_form(request: Request, caller: Reader, job_id: UUID) -> Response:
    job = await app_state(request).read(get_job_to_show, caller.project, job_id)
    form = await read_fields(request, "part", "answer", "ranking", limit=MAX_BYTES)
    sent = {name: text.strip() for name, text in form.items()}
    query = urlencode({"part": sent["part"], "answer": sent["answer"]})
    if sent["ranking"] or len(query) > _MAX_QUERY_LENGTH:
        return await _check(request, caller, job, sent)
    # It fits in an address, so Back and Reload show the verdict again.
    return redirect(request, f"/jobs/{job_id}/check?{query}")


async def _check(request: Request, caller: Caller, job: Job, sent: dict[str, str]) -> Response:
    try:
        if sent["part"] not in ("1", "2"):
            raise BadRequest("Choose part 1 or part 2.")
        if not (sent["answer"] or sent["ranking"]):
            raise BadRequest("Type your answer, or paste your sorted hands.")
        answer = read_number(sent["answer"]) if sent["answer"] else None
    except (BadRequest, InvalidNumber) as fault:
        return await render(request, "check.html", 422, job=job, sent=sent, notice=fault)
    part, ranking = int(sent["part"]), sent["ranking"] or None
    app = app_state(request)
    result = await check_job(app, caller.project, job.id, lambda: (part, answer, ranking))
    # The printout leaves the form: the next answer will come from a mended program.
    sent = sent | {"ranking": ""}
    return await render(request, "check.html", job=job, sent=sent, result=result, printout=ranking)
