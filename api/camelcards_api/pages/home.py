from contextlib import suppress

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from camelcards import InvalidInput
from camelcards.boards.lookup import list_boards
from camelcards.errors import BacklogFull, DatabaseAway
from camelcards.jobs.lookup import list_jobs
from camelcards.jobs.queueing import Submission
from camelcards.jobs.submitting import submit_batch, submit_job
from camelcards.resources.jobs import MAX_BATCH_BYTES, MAX_BATCH_INPUTS
from camelcards.scoring.reading.text import decode
from camelcards.scoring.rules import EXAMPLE
from camelcards_api import problems
from camelcards_api.backend import Backend, TheBackend
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.requests.bodies import read_form, text_field
from camelcards_api.requests.submissions import files_in

router = APIRouter()

_RECENT_JOBS = 8
_MOST_BOARDS = 20
# Long enough that the next page usually opens with the answers on it.
_WAIT_SECONDS = 0.5
_LARGEST_FILE_TO_EDIT = 256 * 1024


@router.get("/")
async def home_page(backend: TheBackend) -> Response:
    return await _home(backend)


@router.post("/")
async def submit_form(backend: TheBackend, request: Request) -> Response:
    async with read_form(request, MAX_BATCH_BYTES, MAX_BATCH_INPUTS) as form:
        intent, pasted = text_field(form, "intent"), text_field(form, "input")
        files = await files_in(form)
    sent = files or [Submission(pasted.encode())]
    if intent == "example":
        sent = [Submission(EXAMPLE.encode(), "The example")]
    if len(sent) > 1 and intent == "check":
        return await _home(backend, 422, text=pasted, notice="Choose just one file to check.")
    try:
        return go_to(await _submit(backend, sent, to_check=intent == "check"))
    except InvalidInput as refusal:
        text, faults = await to_thread.run_sync(_faulty_lines, sent[0].content, refusal)
        in_box = not files or (not pasted and len(text) <= _LARGEST_FILE_TO_EDIT)
        text = text if in_box else pasted
        return await _home(backend, 422, text=text, faults=faults, in_box=in_box, name=sent[0].name)
    except (BacklogFull, DatabaseAway) as refusal:
        problem = problems.describe(refusal)
        response = await _home(backend, problem.status, text=pasted, notice=problem.detail)
        response.headers.update(problems.headers_for(problem))
        return response


async def _submit(backend: Backend, sent: list[Submission], to_check: bool) -> str:
    if len(sent) > 1:
        batch = await backend.submit(lambda service: submit_batch(service, sent))
        await backend.accepted_batch(batch, _WAIT_SECONDS)
        return f"/batches/{batch.id}"
    job = await backend.submit(lambda service: submit_job(service, sent[0]), len(sent[0].content))
    if to_check:
        return f"/jobs/{job.id}/check"
    await backend.accepted_job(job, _WAIT_SECONDS)
    return f"/jobs/{job.id}"


def _faulty_lines(content: bytes, refusal: InvalidInput) -> tuple[str, list[dict[str, object]]]:
    text = ""
    with suppress(InvalidInput):
        text = decode(content)
    lines = text.split("\n", max(error.line or 0 for error in refusal.errors))
    return text, [
        {**vars(error), "text": lines[error.line - 1] if error.line else None}
        for error in refusal.errors
    ]


async def _home(backend: Backend, status: int = 200, **form: object) -> Response:
    lists: dict[str, object] = {"jobs": None, "boards": None}
    try:
        lists["jobs"] = (await backend.read(list_jobs, None, _RECENT_JOBS, None)).items
        lists["boards"] = (await backend.read(list_boards, _MOST_BOARDS, None)).items
    except DatabaseAway:
        # The user's text matters more than the lists.
        if not form:
            raise
    return await render("home.html", status, **lists, **form)
