from contextlib import suppress

from anyio import to_thread
from fastapi import APIRouter, Response

from camelcards import InvalidInput
from camelcards.boards.boards import list_boards
from camelcards.errors import BacklogFull, DatabaseAway
from camelcards.jobs.matching import list_jobs
from camelcards.jobs.submit import Input, Submission
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import MAX_BATCH_BYTES, MAX_BATCH_INPUTS, Batch, Job
from camelcards.scoring.reading.text import decode
from camelcards.scoring.rules import EXAMPLE
from camelcards_api import problems
from camelcards_api.auth import Follower, Submitter
from camelcards_api.caller import Caller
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
async def home_page(caller: Follower) -> Response:
    return await _home(caller)


@router.post("/")
async def submit_form(caller: Submitter) -> Response:
    async with read_form(caller.request, MAX_BATCH_BYTES, MAX_BATCH_INPUTS) as form:
        intent, pasted = text_field(form, "intent"), text_field(form, "input")
        files = await files_in(form)
    sent = files or [Input(pasted.encode())]
    if intent == "example":
        sent = [Input(EXAMPLE.encode(), "The example")]
    if len(sent) > 1 and intent == "check":
        return await _home(caller, 422, text=pasted, notice="Choose just one file to check.")
    try:
        return go_to(caller.request, await _submit(caller, sent, to_check=intent == "check"))
    except InvalidInput as refusal:
        text, faults = await to_thread.run_sync(_faulty_lines, sent[0].content, refusal)
        in_box = not files or (not pasted and len(text) <= _LARGEST_FILE_TO_EDIT)
        text = text if in_box else pasted
        return await _home(caller, 422, text=text, faults=faults, in_box=in_box, name=sent[0].name)
    except (BacklogFull, DatabaseAway) as refusal:
        problem = problems.describe(refusal)
        response = await _home(caller, problem.status, text=pasted, notice=problem.detail)
        response.headers.update(problems.headers_for(problem))
        return response


async def _submit(caller: Caller, sent: list[Input], to_check: bool) -> str:
    if len(sent) > 1:
        batch = await caller.submit(Submission(caller.project, Batch, sent), _WAIT_SECONDS)
        return f"/batches/{batch.id}"
    job = await caller.submit(
        Submission(caller.project, Job, sent), 0 if to_check else _WAIT_SECONDS
    )
    return f"/jobs/{job.id}/check" if to_check else f"/jobs/{job.id}"


def _faulty_lines(content: bytes, refusal: InvalidInput) -> tuple[str, list[dict[str, object]]]:
    text = ""
    with suppress(InvalidInput):
        text = decode(content)
    lines = text.split("\n", max(error.line or 0 for error in refusal.errors))
    return text, [
        {**vars(error), "text": lines[error.line - 1] if error.line else None}
        for error in refusal.errors
    ]


async def _home(caller: Caller, status: int = 200, **form: object) -> Response:
    lists: dict[str, object] = {"jobs": None, "boards": None}
    try:
        if "read" in caller.grant.scopes:
            lists["jobs"] = (await caller.read(list_jobs, Filters(), _RECENT_JOBS, None)).items
            lists["boards"] = (await caller.read(list_boards, _MOST_BOARDS, None)).items
    except DatabaseAway:
        # The user's text matters more than the lists.
        if not form:
            raise
    return await render(caller.request, "home.html", status, **lists, **form)
