from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from camelcards.boards import races, winnings
from camelcards.resources.boards import Claim, Verdict
from camelcards.resources.jobs import Job
from camelcards.resources.names import Slug
from camelcards.storage.columns import now
from camelcards_api.backend import TheBackend
from camelcards_api.claiming import settle_claim
from camelcards_api.openapi import problems
from camelcards_api.replies import documented_acceptance, mark_accepted
from camelcards_api.requests.bodies import json_body, read_json
from camelcards_api.requests.parameters import Idempotency, JobName, PlayerName, Wait
from camelcards_api.requests.submissions import ONE_INPUT, read_submission

router = APIRouter(prefix="/v1/boards/{slug}", tags=["Leaderboards"])


@router.post(
    "/entries",
    status_code=202,
    responses=documented_acceptance(Job) | problems(404, 409, 413, 429),
    openapi_extra=ONE_INPUT,
)
async def submit_entry(
    backend: TheBackend,
    request: Request,
    response: Response,
    slug: Slug,
    player: PlayerName,
    key: Idempotency,
    name: JobName = None,
    wait: Wait = 0,
) -> Job:
    """Winnings: score an input as an ordinary job, and count it for the player."""
    submission = await read_submission(request, name)
    received_at = now()
    job = await backend.submit(
        lambda service: winnings.submit_entry(service, slug, player, submission, received_at, key),
        len(submission.content),
    )
    job = await backend.accepted_job(job, wait)
    mark_accepted(response, job)
    return job


@router.post("/inputs", response_class=PlainTextResponse, responses=problems(404, 409, 429))
async def issue_input(backend: TheBackend, slug: Slug, player: PlayerName) -> PlainTextResponse:
    """Race: the player's own input, the same at every call. The first call enters them."""
    received_at = now()
    return PlainTextResponse(
        await backend.submit(lambda service: races.issue_input(service, slug, player, received_at))
    )


@router.post("/claims", responses=problems(404, 409, 413), openapi_extra=json_body(Claim))
async def claim_answer(backend: TheBackend, request: Request, slug: Slug) -> Verdict:
    """Race: claim the answer to one part. It is timed on receipt."""
    return await settle_claim(backend, slug, await read_json(request, Claim))
