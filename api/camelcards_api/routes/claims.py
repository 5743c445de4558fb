import logging
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query

from camelcards.boards.races import claim_log
from camelcards.boards.races.judging import ReceivedClaim
from camelcards.schemas.boards import Claim, Verdict
from camelcards.schemas.names import Player, Slug
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.schemas.players import JudgedClaim
from camelcards_api.access.auth import Manager, Reader, Submitter
from camelcards_api.openapi import problems
from camelcards_api.requests.bodies import json_body, read_json
from camelcards_api.requests.parameters import (
    Cursor,
    Idempotency,
    KnownParameters,
    Limit,
    Wait,
    idempotency_key,
)

log = logging.getLogger("camelcards.api")
router = APIRouter(prefix="/v1/boards/{slug}/claims", tags=["Races"])

_SECONDS_FOR_A_HINT = 30


@router.post("", responses=problems(404, 409, 413), openapi_extra=json_body(Claim))
async def claim_answer(caller: Submitter, slug: Slug, key: Idempotency = None) -> Verdict:
    """Claim the answer to one part for a player. It is timed and judged on receipt."""
    claim = await read_json(caller.request, Claim)
    received = ReceivedClaim(caller.project, slug, claim, idempotency_key(caller, key))
    log.debug("received a claim on %s", slug)
    result = await caller.threads.judge(received)
    diagnoser = caller.threads.diagnoser
    return await diagnoser.verdict_with_hint(result, _SECONDS_FOR_A_HINT, unless_rushed=True)


@router.get("", responses=problems(404, 409), dependencies=[KnownParameters])
async def list_claims(
    caller: Reader,
    slug: Slug,
    player: Annotated[Player | None, Query(description="Only this player's.")] = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    wait: Wait = 3,
) -> Page[JudgedClaim]:
    """Claims, newest first. Only `manage` sees their numbers, and those of a frozen time."""
    page, wrong_answers = await caller.read(claim_log.list_claims, slug, player, limit, cursor)
    if await caller.threads.diagnoser.catch_up(wrong_answers, wait):
        page, _ = await caller.read(claim_log.list_claims, slug, player, limit, cursor)
    return page


@router.post("/{claim_id}/pardon", responses=problems(404, 409), dependencies=[KnownParameters])
async def pardon_claim(caller: Manager, slug: Slug, claim_id: UUID) -> JudgedClaim:
    """A wrong claim stops counting, towards both the time and the limit."""
    return await caller.write(claim_log.pardon, slug, claim_id)
