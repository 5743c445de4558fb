from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from camelcards.schemas.players import Attempt, Joining, OwnVerdict, Play, PlayerLink
from camelcards_api.access.auth import Anyone
from camelcards_api.access.links import SecretRoute, link_of
from camelcards_api.access.player_auth import TokenHolder
from camelcards_api.access.player_caller import join
from camelcards_api.openapi import problems
from camelcards_api.requests.bodies import json_body, read_json
from camelcards_api.requests.parameters import KnownParameters, Wait

router = APIRouter(
    prefix="/v1", tags=["Playing"], dependencies=[KnownParameters], route_class=SecretRoute
)


@router.post(
    "/join",
    status_code=201,
    responses=problems(404, 409, 413, 429),
    openapi_extra=json_body(Joining),
)
async def join_race(caller: Anyone) -> PlayerLink:
    """Enter a race with its join code. This needs no key."""
    sent = await read_json(caller.request, Joining)
    return link_of(caller.request, await join(caller, sent.code, sent.player))


@router.get("/play", responses=problems(404))
async def get_play(caller: TokenHolder, wait: Wait = 0) -> Play:
    """The race, and the player's own stars and claims. `wait` is for hints still to come."""
    return await caller.play(wait)


@router.get("/play/input", response_class=PlainTextResponse, responses=problems(404, 409))
async def get_own_input(caller: TokenHolder) -> PlainTextResponse:
    """The player's input, once the race has opened."""
    return PlainTextResponse(await caller.input())


@router.post("/play/claims", responses=problems(404, 409, 413), openapi_extra=json_body(Attempt))
async def claim_own_answer(caller: TokenHolder, wait: Wait = 0) -> OwnVerdict:
    """Claim the answer to one part. Sending it twice costs no more. `wait` is for its hint."""
    sent = await read_json(caller.request, Attempt)
    return await caller.claim(sent.part, sent.answer, wait)
