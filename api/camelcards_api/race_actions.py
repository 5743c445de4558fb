"""Join a race, read it and claim an answer. Routes and pages share these."""

from anyio import to_thread

from camelcards.boards.boards import require_started
from camelcards.boards.profiles import PlayerBanned, profile_of
from camelcards.boards.races.judging import ClaimResult, ReceivedClaim
from camelcards.boards.races.roster import Racer, TokenOwner, find_racer
from camelcards.infra.clock import now
from camelcards.projects import Project
from camelcards.schemas.boards import Claim
from camelcards.schemas.players import Play
from camelcards.service.enrol import join_submission
from camelcards_api.job_actions import submit
from camelcards_api.state import AppState


async def join(app: AppState, code: str, player: str, token: str | None = None) -> Racer:
    slug, submission = await to_thread.run_sync(join_submission, app.runtime, code, player, token)
    await submit(app, submission)
    return await app.read(find_racer, submission.project, slug, player)


async def read_play(app: AppState, player: TokenOwner, wait: float = 0) -> Play:
    play, wrong_answers = await app.read_play(player)
    if await app.hints.compute_missing(player.board.project_key, wrong_answers, wait):
        play, _ = await app.read_play(player)
    return play


async def read_own_input(app: AppState, player: TokenOwner) -> bytes:
    """Still available after the close, so that players can finish their programs."""
    require_started(player.board, now())
    if (await app.read(profile_of, player.board.project_key, player.racer.player)).banned:
        raise PlayerBanned
    return await app.read_race_input(player.racer)


def own_claim(player: TokenOwner, part: int, answer: int) -> ReceivedClaim:
    project = Project(player.board.project_key, may_manage=False)
    sent = Claim(player=player.racer.player, part=part, answer=answer)
    return ReceivedClaim(project, player.board.slug, sent, from_player=True)


async def judge(
    app: AppState, claim: ReceivedClaim, wait: float = 0, *, unless_busy: bool = False
) -> ClaimResult:
    """Every claim goes through here. `wait` is for its hint."""
    result = await app.judge_claim(claim)
    verdict = await app.hints.verdict_with_hint(
        claim.project.key, result, wait, unless_busy=unless_busy
    )
    return result._replace(verdict=verdict)
