"""A player who sent a request, and what they can do."""

from anyio import to_thread
from fastapi import Request

from camelcards.boards.boards import board_with_code, require_started
from camelcards.boards.entries import Entry, require_joinable
from camelcards.boards.races.judging import ReceivedClaim
from camelcards.boards.races.player_view import remark_on
from camelcards.boards.races.roster import Racer, TokenOwner, find_racer
from camelcards.clock import now
from camelcards.projects import Project
from camelcards.projects.keys import Grant
from camelcards.schemas.boards import Claim
from camelcards.schemas.jobs import Job
from camelcards.schemas.players import OwnVerdict, Play
from camelcards.service.enrol import race_input
from camelcards.service.submit import Submission
from camelcards_api.access.caller import Caller


class PlayerCaller(Caller):
    """They have no scope, so whatever they read of the project, they read as a stranger would."""

    def __init__(self, request: Request, owner: TokenOwner) -> None:
        super().__init__(request, Grant.of("a player", owner.board.project_key, []))
        self._owner = owner
        self.racer, self.board = owner

    async def play(self, wait: float = 0) -> Play:
        play, wrong_answers = await self.threads.play_of(self._owner)
        if await self.threads.diagnoser.catch_up(wrong_answers, wait):
            play, _ = await self.threads.play_of(self._owner)
        return play

    async def input(self) -> bytes:
        """It stays theirs after the close, to finish their program with."""
        require_started(self.board, now())
        return await self.threads.hand_out_input(self.racer)

    async def claim(self, part: int, answer: int, wait: float = 0) -> OwnVerdict:
        claim = Claim(player=self.racer.player, part=part, answer=answer)
        result = await self.threads.judge(
            ReceivedClaim(self.project, self.board.slug, claim, from_player=True)
        )
        verdict = await self.threads.diagnoser.verdict_with_hint(result, wait)
        remark = remark_on(self.board, result.mix_up)
        return OwnVerdict(**dict(verdict), repeated=result.repeated, remark=remark)


async def join(caller: Caller, code: str, player: str, token: str | None = None) -> Racer:
    """Enter someone who has nothing but the code, in whichever project it belongs to."""
    board = require_joinable(await caller.query(board_with_code, code), now())
    project = Project(board.project_key, may_manage=False)
    entry = Entry("race", board.slug, player, "code", token)
    fresh = await to_thread.run_sync(race_input, board.slug, player)
    await caller.submit(Submission(project, Job, [fresh], entry))
    return await caller.query(find_racer, project, board.slug, player)
