"""A player who sent a request, and what they can do."""

from anyio import to_thread
from fastapi import Request

from camelcards.boards.boards import board_with_code, require_begun
from camelcards.boards.entries import Entry, require_joinable
from camelcards.boards.races.claims import ReceivedClaim
from camelcards.boards.races.player_view import remark_on
from camelcards.boards.races.roster import Holder, Racer, find_racer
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

    def __init__(self, request: Request, holder: Holder) -> None:
        super().__init__(request, Grant.of("a player", holder.board.project_key, []))
        self._holder = holder
        self.racer, self.board = holder

    async def play(self, wait: float = 0) -> Play:
        play, cases = await self.threads.play_of(self._holder)
        if await self.threads.diagnoser.catch_up(cases, wait):
            play, _ = await self.threads.play_of(self._holder)
        return play

    async def input(self) -> bytes:
        """It stays theirs after the close, to finish their program with."""
        require_begun(self.board, now())
        return await self.threads.hand_out_input(self.racer)

    async def claim(self, part: int, answer: int, wait: float = 0) -> OwnVerdict:
        claim = Claim(player=self.racer.player, part=part, answer=answer)
        ruling = await self.threads.judge(
            ReceivedClaim(self.project, self.board.slug, claim, own=True)
        )
        verdict = await self.threads.diagnoser.verdict_with_hint(ruling, wait)
        remark = remark_on(self.board, ruling.mix_up)
        return OwnVerdict(**dict(verdict), repeated=ruling.repeated, remark=remark)


async def join(caller: Caller, code: str, player: str, token: str | None = None) -> Racer:
    """Enter someone who has nothing but the code, in whichever project it belongs to."""
    board = require_joinable(await caller.query(board_with_code, code), now())
    project = Project(board.project_key, may_manage=False)
    entry = Entry("race", board.slug, player, "code", token)
    fresh = await to_thread.run_sync(race_input, board.slug, player)
    await caller.submit(Submission(project, Job, [fresh], entry))
    return await caller.query(find_racer, project, board.slug, player)
