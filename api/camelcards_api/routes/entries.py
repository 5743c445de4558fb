from anyio import to_thread
from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from camelcards.boards.entries import Entry
from camelcards.boards.races.roster import find_racer
from camelcards.schemas.jobs import Job
from camelcards.schemas.names import Slug
from camelcards.service.enrol import race_input
from camelcards.service.submit import Submission
from camelcards_api.access.auth import Submitter
from camelcards_api.openapi import problems
from camelcards_api.replies import documented_acceptance, mark_accepted
from camelcards_api.requests.parameters import (
    Idempotency,
    JobName,
    PlayerName,
    Wait,
    idempotency_key,
)
from camelcards_api.requests.submissions import ONE_INPUT, read_input

router = APIRouter(prefix="/v1/boards/{slug}", tags=["Leaderboards"])


@router.post(
    "/entries",
    status_code=202,
    responses=documented_acceptance(Job) | problems(404, 409, 413, 429),
    openapi_extra=ONE_INPUT,
)
async def submit_entry(
    caller: Submitter,
    response: Response,
    slug: Slug,
    player: PlayerName,
    key: Idempotency = None,
    name: JobName = None,
    wait: Wait = 0,
) -> Job:
    """Winnings: score an input as an ordinary job, and count it for the player."""
    sent, entry = await read_input(caller.request, name), Entry("winnings", slug, player)
    job = await caller.submit(
        Submission(caller.project, Job, [sent], entry, idempotency_key(caller, key)), wait
    )
    mark_accepted(caller.request, response, job)
    return job


@router.post("/inputs", response_class=PlainTextResponse, responses=problems(404, 409, 429))
async def issue_input(caller: Submitter, slug: Slug, player: PlayerName) -> PlainTextResponse:
    """Race: the player's own input, the same at every call. The first call enters them."""
    fresh = await to_thread.run_sync(race_input, slug, player)
    await caller.submit(Submission(caller.project, Job, [fresh], Entry("race", slug, player)))
    racer = await caller.read(find_racer, slug, player)
    return PlainTextResponse(await caller.threads.hand_out_input(racer))
