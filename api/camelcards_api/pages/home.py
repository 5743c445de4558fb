from uuid import UUID, uuid4

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from camelcards import InvalidInput
from camelcards.boards.boards import list_boards
from camelcards.errors import BacklogFull, DatabaseUnavailable, Refusal
from camelcards.jobs.browsing import recent_work
from camelcards.projects.keys import Grant
from camelcards.schemas.jobs import MAX_BATCH_BYTES, MAX_BATCH_INPUTS, Batch, Job
from camelcards.service.submit import Submission
from camelcards_api import problems
from camelcards_api.access.auth import Follower, Submitter
from camelcards_api.access.caller import Caller
from camelcards_api.pages.input_form import Draft, SentForm, draft_to_mend, read_sent_form
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.requests.parameters import idempotency_key

router = APIRouter()

_RECENT_ROWS = 8
_MOST_BOARDS = 5
# Long enough that the next page usually opens with the answers on it.
_WAIT_SECONDS = 0.5
_TOO_MUCH = (
    f"The form takes up to {MAX_BATCH_INPUTS:,} inputs and {MAX_BATCH_BYTES >> 20} MiB at a time."
    " The command camelcards submit takes any number."
)


@router.get("/")
async def home_page(caller: Follower, mend: UUID | None = None) -> Response:
    return await _home(caller, await caller.compute(draft_to_mend, mend) if mend else Draft())


@router.post("/")
async def submit_form(caller: Submitter) -> Response:
    form = await read_sent_form(caller.request)
    if len(form.inputs) > 1 and form.intent == "check":
        notice = "Only one input can be checked at a time: a pasted text, or one file."
        return await _home(caller, form.sent_back(notice), 422)
    if len(form.inputs) > MAX_BATCH_INPUTS:
        return await _home(caller, form.sent_back(_TOO_MUCH), 422)
    try:
        return go_to(caller.request, await _submit(caller, form))
    except InvalidInput as refusal:
        [sent], is_typed = form.inputs, not form.files
        draft = await to_thread.run_sync(form.draft.with_faults_of, sent, refusal, is_typed)
        return await _home(caller, draft, 422)
    except (BacklogFull, DatabaseUnavailable) as refusal:
        return await send_back(caller.request, form, refusal)


async def send_back(request: Request, form: SentForm, refusal: Refusal) -> Response:
    """Without the lists, which need the database."""
    problem = problems.describe(refusal)
    only_the_form = Caller(request, Grant.of("a sender", 0, ["submit"]))
    response = await _home(only_the_form, form.sent_back(problem.detail), problem.status)
    response.headers.update(problems.headers_for(problem))
    return response


async def _submit(caller: Caller, form: SentForm) -> str:
    inputs, key = form.inputs, idempotency_key(caller, form.idempotency_header())
    if len(inputs) > 1:
        batch = Submission(caller.project, Batch, inputs, None, key)
        return f"/batches/{(await caller.submit(batch, _WAIT_SECONDS)).id}"
    job = Submission(caller.project, Job, inputs, None, key)
    if form.intent == "check":
        return f"/jobs/{(await caller.submit(job)).id}/check"
    return f"/jobs/{(await caller.submit(job, _WAIT_SECONDS)).id}"


async def _home(caller: Caller, draft: Draft, status: int = 200) -> Response:
    scopes, recent, boards = caller.grant.scopes, None, None
    try:
        if "read" in scopes:
            boards = (await caller.read(list_boards, _MOST_BOARDS, None)).items
            recent = await caller.read(recent_work, _RECENT_ROWS)
    except DatabaseUnavailable:
        # The user's text matters more than the lists.
        if draft == Draft():
            raise
    return await render(
        caller.request,
        "home.html",
        status,
        scopes=scopes,
        draft=draft,
        token=uuid4(),
        limits={"inputs": MAX_BATCH_INPUTS, "bytes": MAX_BATCH_BYTES, "notice": _TOO_MUCH},
        recent=recent,
        boards=boards,
    )
