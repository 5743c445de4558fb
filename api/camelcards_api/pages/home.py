"""The home page, with the form that submits inputs and the most recent work."""

from dataclasses import replace
from uuid import UUID, uuid4

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from camelcards import InvalidInput
from camelcards.boards.boards import list_boards
from camelcards.errors import DatabaseUnavailable, NotFound, Refusal
from camelcards.jobs.browsing import NamedBatch, recent_work
from camelcards.projects import Project
from camelcards.projects.keys import Caller
from camelcards.schemas.jobs import MAX_BATCH_BYTES, MAX_BATCH_INPUTS, Batch, Job
from camelcards.service.submit import Submission
from camelcards_api.access.audit import audit
from camelcards_api.access.auth import ReaderOrSubmitter, Submitter
from camelcards_api.http import problems
from camelcards_api.http.parameters import idempotency_key
from camelcards_api.pages.display_names import with_display_names
from camelcards_api.pages.input_form import (
    LIMITS_NOTICE,
    Draft,
    SubmittedForm,
    draft_from_failed_job,
    read_submitted_form,
)
from camelcards_api.pages.render import redirect, render
from camelcards_api.state import app_state

router = APIRouter()

_RECENT_ROWS = 8
_MAX_BOARDS = 5
# Long enough that the next page usually opens with the answers on it.
_WAIT_SECONDS = 0.5


@router.get("/")
async def home_page(
    request: Request, caller: ReaderOrSubmitter, mend: UUID | None = None
) -> Response:
    app, draft = app_state(request), Draft()
    if mend:
        try:
            draft = await app.slow_read(draft_from_failed_job, caller.project, mend)
        except NotFound:
            notice = "That file has already been mended, or deleted."
            return await _home(request, caller, Draft(notice=notice), 404)
    return await _home(request, caller, draft)


@router.post("/")
async def submit_form(request: Request, caller: Submitter) -> Response:
    form = await read_submitted_form(request)
    if fault := form.fault():
        return await _home(request, caller, form.with_notice(fault), 422)
    try:
        return redirect(request, await _submit(request, caller, form))
    except InvalidInput as refusal:
        [sent], is_typed = form.inputs, not form.files
        draft = await app_state(request).reads.run(
            caller.project.key, form.draft.with_errors_of, sent, refusal, is_typed
        )
        return await _home(request, caller, draft, 422)
    except NotFound:
        draft = form.with_notice("Its batch has been deleted. Send it again to score it alone.")
        return await _home(request, caller, replace(draft, replaces=None), 404)
    except Refusal as refusal:
        if refusal.code != "idempotency_key_reused":
            return await redisplay_form(request, form, refusal)
        draft = form.with_notice("That file is already mended. Send this again to score it alone.")
        return await _home(request, caller, replace(draft, replaces=None), 409)


async def redisplay_form(request: Request, form: SubmittedForm, refusal: Refusal) -> Response:
    """Show the form again, without the lists, which need the database."""
    problem = problems.describe(refusal)
    submit_only = Caller.of("a sender", 0, ["submit"])
    response = await _home(request, submit_only, form.with_notice(problem.detail), problem.status)
    response.headers.update(problems.headers_for(problem))
    return response


async def _submit(request: Request, caller: Caller, form: SubmittedForm) -> str:
    app = app_state(request)
    inputs, key = form.inputs, idempotency_key(caller, form.idempotency_header())
    if len(inputs) > 1:
        batch = Submission(caller.project, Batch, inputs, None, key)
        return f"/batches/{(await app.submit(batch, _WAIT_SECONDS)).id}"
    failed, checks = form.replaces, form.draft.intent == "check"
    batch_id = failed.batch_id if failed else None
    replaces = failed.id if failed and "manage" in caller.scopes else None
    single = Submission(
        caller.project, Job, inputs, None, key, batch_id=batch_id, replaces=replaces
    )
    job = await app.submit(single, 0 if checks else _WAIT_SECONDS)
    if replaces:
        audit(request, caller, job=job.id, replaces=replaces)
    if checks:
        return f"/jobs/{job.id}/check"
    return f"/batches/{batch_id}" if batch_id else f"/jobs/{job.id}"


async def _home(request: Request, caller: Caller, draft: Draft, status: int = 200) -> Response:
    app = app_state(request)
    scopes, recent, boards = caller.scopes, None, None
    try:
        if "read" in scopes:
            boards = (await app.read(list_boards, caller.project, _MAX_BOARDS, None)).items
            recent = await app.read(_recent_work, caller.project)
    except DatabaseUnavailable:
        # The user's text matters more than the lists.
        if draft == Draft():
            raise
    return await render(
        request,
        "home.html",
        status,
        scopes=scopes,
        draft=draft,
        token=uuid4(),
        limits={"inputs": MAX_BATCH_INPUTS, "bytes": MAX_BATCH_BYTES, "notice": LIMITS_NOTICE},
        recent=recent,
        boards=boards,
    )


def _recent_work(connection: Connection, project: Project) -> list[Job | NamedBatch]:
    work = recent_work(connection, project, _RECENT_ROWS)
    jobs = [each for each in work if isinstance(each, Job)]
    shown = iter(with_display_names(connection, project, jobs))
    return [next(shown) if isinstance(each, Job) else each for each in work]
