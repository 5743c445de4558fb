"""A player's own page. It depends only on its URL, so a reload never repeats a claim."""

from datetime import timedelta
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse

from camelcards.boards.periods import Phase, phase_of
from camelcards.boards.races.player_view import get_plays
from camelcards.checker.number_parser import InvalidNumber, read_number
from camelcards.errors import BadRequest, Conflict
from camelcards.infra.clock import now
from camelcards.schemas.players import Play
from camelcards.service.play import own_claim, own_inputs
from camelcards_api.access.auth import PlayerByLink
from camelcards_api.access.security_headers import SecretRoute
from camelcards_api.http.arrival import received_at
from camelcards_api.http.bodies import read_fields
from camelcards_api.pages.display_names import names_to_show
from camelcards_api.pages.render import redirect, render
from camelcards_api.state import app_state

router = APIRouter(prefix="/play/{token}", route_class=SecretRoute)

_MAX_CHARACTERS_KEPT = 250
_HINT_IS_DUE_WITHIN = timedelta(seconds=3)


@router.get("")
async def play_page(
    request: Request,
    player: PlayerByLink,
    part: Annotated[int, Query(ge=0, le=2)] = 0,
    typed: str | None = None,
    refused: bool = False,
    draft: str = "",
) -> Response:
    """Show the race.

    `typed` is an answer to `part` that did not count: no number, a repeat, or `refused`.
    `draft` is what was in the other part's box.
    """
    app = app_state(request)
    phase = phase_of(player.board, now())
    # An ETag, because every player polls. In a freeze, the version would reveal others' claims.
    tag = None if phase.is_frozen else f'"{player.board.version}-{phase.window}"'
    if tag and tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304)
    number = fault = None
    try:
        number = None if typed is None else read_number(typed)
    except InvalidNumber as refusal:
        fault = str(refusal)
    play, wrong_answers = await app.batcher.run(get_plays, player)
    await app.hints.compute_missing(player.board.project_key, wrong_answers)
    own_input = None if phase.window == "waiting" else await app.batcher.run(own_inputs, player)
    response = await render(
        request,
        "play.html",
        play=play,
        names=await app.read(names_to_show, player.board.project_key, play.player),
        entry=player.racer.job_key,
        phase=phase,
        token=player.racer.token,
        input=own_input and own_input.decode(),
        sent={"part": part, "typed": typed, "number": number, "fault": fault, "refused": refused},
        draft=draft,
        seconds=_seconds_until_refresh(play, phase),
    )
    if tag and not any(claim.pending for claim in play.claims):
        response.headers["ETag"] = tag
    return response


@router.post("")
async def play_form(request: Request, player: PlayerByLink) -> Response:
    part, typed, draft = (await read_fields(request, "part", "answer", "draft")).values()
    if part not in ("1", "2"):
        raise BadRequest("Choose part 1 or part 2.")
    uncounted = {"part": part, "typed": typed[:_MAX_CHARACTERS_KEPT]}
    try:
        claim = own_claim(player, int(part), read_number(typed), received_at(request))
        result = await app_state(request).judge(claim)
        query = uncounted if result.repeated else {"part": part}
    except InvalidNumber:
        query = uncounted
    except Conflict:
        query = uncounted | {"refused": "1"}
    if draft:
        query["draft"] = draft[:_MAX_CHARACTERS_KEPT]
    return redirect(request, f"/play/{player.racer.token}?{urlencode(query)}#part-{part}")


@router.get("/input.txt")
async def download_input(request: Request, player: PlayerByLink) -> Response:
    saving = {"Content-Disposition": 'attachment; filename="input.txt"'}
    return PlainTextResponse(
        await app_state(request).batcher.run(own_inputs, player), headers=saving
    )


def _seconds_until_refresh(play: Play, phase: Phase) -> int:
    if pending := [claim for claim in play.claims if claim.pending]:
        return 1 if now() - pending[0].received_at < _HINT_IS_DUE_WITHIN else 4
    # The organiser may start the race at any moment.
    return 2 if phase.window == "waiting" else 8
