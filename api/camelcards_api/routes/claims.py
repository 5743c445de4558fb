import logging
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Request

from camelcards.boards.races import claim_log
from camelcards.boards.races.judging import ReceivedClaim
from camelcards.schemas.boards import Claim, Verdict
from camelcards.schemas.names import Player, Slug
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.schemas.players import JudgedClaim
from camelcards_api.access.auth import Manager, Reader, Submitter
from camelcards_api.http.arrival import received_at
from camelcards_api.http.bodies import json_body, read_json
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import Cursor, Idempotency, Limit, Wait, idempotency_key
from camelcards_api.state import app_state

log = logging.getLogger("camelcards.api")
router = APIRouter(prefix="/v1/boards/{slug}/claims", tags=["Races"])

_HINT_WAIT_SECONDS = 30


@router.post("", responses=problems(404, 409, 413), openapi_extra=json_body(Claim))
async def claim_answer(
    request: Request, caller: Submitter, slug: Slug, key: Idempotency = None
) -> Verdict:
    """Claim the answer to one part for a player. It is timed on receipt, and a repeat is free."""
    claim = await read_json(request, Claim)
    app = app_state(request)
    received = ReceivedClaim(
        caller.project, slug, claim, idempotency_key(caller, key), received_at(request)
    )
    log.debug("received a claim on %s", slug)
    return (await app.judge(received, _HINT_WAIT_SECONDS, unless_busy=True)).verdict


@router.get("", responses=problems(404, 409))
async def list_claims(
    request: Request,
    caller: Reader,
    slug: Slug,
    player: Annotated[Player | None, Query(description="Only this player's.")] = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    wait: Wait = 3,
) -> Page[JudgedClaim]:
    """Claims, newest first. Only `manage` sees their numbers, and those of a frozen time."""
    app = app_state(request)
    page, wrong_answers = await app.read(
        claim_log.list_claims, caller.project, slug, player, limit, cursor
    )
    if await app.hints.compute_missing(caller.project.key, wrong_answers, wait):
        page, _ = await app.read(claim_log.list_claims, caller.project, slug, player, limit, cursor)
    return page


@router.post("/{claim_id}/pardon", responses=problems(404, 409))
async def pardon_claim(
    request: Request, caller: Manager, slug: Slug, claim_id: UUID
) -> JudgedClaim:
    """A wrong claim stops counting, towards both the time and the limit."""
    return await app_state(request).write(claim_log.pardon, caller.project, slug, claim_id)


@router.delete("/{claim_id}/pardon", responses=problems(404, 409))
async def unpardon_claim(
    request: Request, caller: Manager, slug: Slug, claim_id: UUID
) -> JudgedClaim:
    """Undo a pardon. The claim counts again, but a star that was won meanwhile stays."""
    app = app_state(request)
    return await app.write(claim_log.pardon, caller.project, slug, claim_id, pardoned=False)
