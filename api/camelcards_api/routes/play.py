from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from camelcards.boards.races.player_view import remark_on
from camelcards.schemas.players import Attempt, Joining, OwnVerdict, Play, PlayerLink
from camelcards_api.access.auth import Anyone, PlayerByToken
from camelcards_api.access.security_headers import SecretRoute
from camelcards_api.http.bodies import json_body, read_json
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import Wait
from camelcards_api.http.responses import player_link
from camelcards_api.race_actions import join, judge, own_claim, read_own_input, read_play
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1", tags=["Playing"], route_class=SecretRoute)


@router.post(
    "/join",
    status_code=201,
    responses=problems(404, 409, 413, 429),
    openapi_extra=json_body(Joining),
)
async def join_race(request: Request, _: Anyone) -> PlayerLink:
    """Enter a race with its join code. This needs no key."""
    sent = await read_json(request, Joining)
    return player_link(request, await join(app_state(request), sent.code, sent.player))


@router.get("/play", responses=problems(404))
async def get_play(request: Request, player: PlayerByToken, wait: Wait = 0) -> Play:
    """The race, and the player's own stars and claims. `wait` is for hints still to come."""
    return await read_play(app_state(request), player, wait)


@router.get("/play/input", response_class=PlainTextResponse, responses=problems(404, 409))
async def get_own_input(request: Request, player: PlayerByToken) -> PlainTextResponse:
    """The player's input, once the race has opened."""
    return PlainTextResponse(await read_own_input(app_state(request), player))


@router.post("/play/claims", responses=problems(404, 409, 413), openapi_extra=json_body(Attempt))
async def claim_own_answer(request: Request, player: PlayerByToken, wait: Wait = 0) -> OwnVerdict:
    """Claim the answer to one part. Sending it twice costs no more. `wait` is for its hint."""
    sent = await read_json(request, Attempt)
    result = await judge(app_state(request), own_claim(player, sent.part, sent.answer), wait)
    remark = remark_on(player.board, result.mix_up)
    return OwnVerdict(**dict(result.verdict), repeated=result.repeated, remark=remark)
