from contextlib import suppress

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from camelcards.boards import boards
from camelcards.boards.kind import Entry
from camelcards.boards.races.roster import find_racer, hand_out_inputs
from camelcards.boards.winnings.entry_standing import standing_after
from camelcards.errors import DatabaseUnavailable
from camelcards.schemas.boards import Board, BoardChanges, EntryJob, NewBoard
from camelcards.schemas.jobs import Job
from camelcards.schemas.names import Slug
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.service import delete_entries
from camelcards.service.enrol import race_submission
from camelcards.service.submit import Submission
from camelcards_api.access.audit import audit
from camelcards_api.access.auth import Manager, Reader, Submitter
from camelcards_api.http.arrival import received_at
from camelcards_api.http.bodies import json_body, read_json
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import (
    Cursor,
    Idempotency,
    JobName,
    Limit,
    PlayerName,
    Wait,
    idempotency_key,
)
from camelcards_api.http.responses import accepted_responses, mark_accepted
from camelcards_api.http.submissions import ONE_INPUT, read_input
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1/boards", tags=["Leaderboards"])


@router.post("", status_code=201, responses=problems(409, 413), openapi_extra=json_body(NewBoard))
async def create_board(
    request: Request, caller: Manager, response: Response, key: Idempotency = None
) -> Board:
    """Create a winnings board or a race."""
    app, new = app_state(request), await read_json(request, NewBoard)
    board = await app.write(boards.create_board, caller.project, new, idempotency_key(caller, key))
    audit(request, caller, board=board.slug)
    response.headers["Location"] = f"{app.site.url}/v1/boards/{board.slug}"
    return board


@router.get("", responses=problems())
async def list_boards(
    request: Request, caller: Reader, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Board]:
    """Boards, newest first."""
    return await app_state(request).read(boards.list_boards, caller.project, limit, cursor)


@router.get("/{slug}", responses=problems(404))
async def get_board(request: Request, caller: Reader, slug: Slug) -> Board:
    """A board's settings."""
    return await app_state(request).read(boards.get_board, caller.project, slug)


@router.patch("/{slug}", responses=problems(404, 409, 413), openapi_extra=json_body(BoardChanges))
async def update_board(request: Request, caller: Manager, slug: Slug) -> Board:
    """Change some settings. A time cannot be moved across a stored entry or claim."""
    changes = await read_json(request, BoardChanges)
    return await app_state(request).write(boards.change_board, caller.project, slug, changes)


@router.delete("/{slug}", status_code=204, responses=problems(404))
async def delete_board(request: Request, caller: Manager, slug: Slug) -> None:
    """Delete a board. Its jobs stay, as ordinary ones."""
    await app_state(request).slow_write(delete_entries.delete_board, caller.project, slug)


@router.post(
    "/{slug}/entries",
    status_code=202,
    responses=accepted_responses(EntryJob) | problems(404, 409, 413, 429),
    openapi_extra=ONE_INPUT,
)
async def submit_entry(
    request: Request,
    caller: Submitter,
    response: Response,
    slug: Slug,
    player: PlayerName,
    key: Idempotency = None,
    name: JobName = None,
    wait: Wait = 0,
) -> EntryJob:
    """Winnings: score an input as a job, and count it for the player. `wait` gives their rank."""
    app = app_state(request)
    sent, entry = await read_input(request, name), Entry("winnings", slug, player)
    submission = Submission(
        caller.project,
        Job,
        [sent],
        entry,
        idempotency_key(caller, key),
        received_at=received_at(request),
    )
    job = await app.submit(submission, wait)
    mark_accepted(request, response, job)
    standing = None
    # The caller must learn that the entry was accepted, even without its rank.
    with suppress(DatabaseUnavailable):
        if job.answers:
            standing = await app.read(standing_after, caller.project, job)
    return EntryJob.model_construct(**dict(job), standing=standing)


@router.post("/{slug}/inputs", response_class=PlainTextResponse, responses=problems(404, 409, 429))
async def issue_input(
    request: Request, caller: Submitter, slug: Slug, player: PlayerName
) -> PlainTextResponse:
    """Race: the player's own input, the same at every call. The first call enters them."""
    app = app_state(request)
    entry = Entry("race", slug, player)
    await app.submit(await to_thread.run_sync(race_submission, caller.project, entry))
    racer = await app.read(find_racer, caller.project, slug, player)
    return PlainTextResponse(await app.batcher.run(hand_out_inputs, racer))
