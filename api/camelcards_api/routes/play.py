from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from camelcards.boards.races.player_view import get_plays, remark_on
from camelcards.boards.races.roster import find_racer
from camelcards.schemas.players import Attempt, Joining, OwnVerdict, Play, PlayerLink
from camelcards.service.enrol import join_submission
from camelcards.service.play import own_claim, own_inputs
from camelcards_api.access.auth import Anyone, PlayerByToken
from camelcards_api.access.security_headers import SecretRoute
from camelcards_api.http.arrival import received_at
from camelcards_api.http.bodies import json_body, read_json
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import Wait
from camelcards_api.http.responses import player_link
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
    app, sent = app_state(request), await read_json(request, Joining)
    submission = await app.read(join_submission, sent.code, sent.player)
    job = await app.submit(submission)
    assert job.board
    racer = await app.read(find_racer, submission.project, job.board, sent.player)
    return player_link(request, racer)


@router.get("/play", responses=problems(404))
async def get_play(request: Request, player: PlayerByToken, wait: Wait = 0) -> Play:
    """The race, and the player's own stars and claims. `wait` is for hints still to come."""
    app = app_state(request)
    play, wrong_answers = await app.batcher.run(get_plays, player)
    if await app.hints.compute_missing(player.board.project_key, wrong_answers, wait):
        play, _ = await app.batcher.run(get_plays, player)
    return play


@router.get("/play/input", response_class=PlainTextResponse, responses=problems(404, 409))
async def get_own_input(request: Request, player: PlayerByToken) -> PlainTextResponse:
    """The player's input, once the race has opened."""
    return PlainTextResponse(await app_state(request).batcher.run(own_inputs, player))


@router.post("/play/claims", responses=problems(404, 409, 413), openapi_extra=json_body(Attempt))
async def claim_own_answer(request: Request, player: PlayerByToken, wait: Wait = 0) -> OwnVerdict:
    """Claim the answer to one part. Sending it twice costs no more. `wait` is for its hint."""
    sent = await read_json(request, Attempt)
    claim = own_claim(player, sent.part, sent.answer, received_at(request))
    result = await app_state(request).judge(claim, wait)
    remark = remark_on(player.board, result.mix_up)
    return OwnVerdict(**dict(result.verdict), repeated=result.repeated, remark=remark)
