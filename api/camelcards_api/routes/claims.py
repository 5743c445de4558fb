import logging
from contextlib import suppress

from fastapi import APIRouter

from camelcards.boards.claims import ReceivedClaim, hint
from camelcards.errors import Unavailable
from camelcards.schemas.boards import Claim, Verdict
from camelcards.schemas.names import Slug
from camelcards_api.auth import Submitter
from camelcards_api.openapi import problems
from camelcards_api.requests.bodies import json_body, read_json
from camelcards_api.requests.parameters import Idempotency, idempotency_key

log = logging.getLogger("camelcards.api")
router = APIRouter(prefix="/v1/boards/{slug}/claims", tags=["Leaderboards"])


@router.post("", responses=problems(404, 409, 413), openapi_extra=json_body(Claim))
async def claim_answer(caller: Submitter, slug: Slug, key: Idempotency = None) -> Verdict:
    """Race: claim the answer to one part. It is timed and judged on receipt."""
    claim = await read_json(caller.request, Claim)
    received = ReceivedClaim(caller.project, slug, claim, idempotency_key(caller, key))
    log.debug("received a claim on %s", slug)
    verdict = await caller.threads.judge(received)
    if verdict.explanations is not None and not verdict.correct:
        # The claim is counted by now, so its verdict goes out even without the hint.
        with suppress(Unavailable):
            verdict.explanations = await caller.compute(hint, slug, claim)
    return verdict
