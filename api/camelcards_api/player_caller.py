"""A player who sent a request, and what they can do."""

from contextlib import suppress

from anyio import to_thread
from fastapi import Request

from camelcards.boards.boards import board_with_code
from camelcards.boards.claims import ReceivedClaim
from camelcards.boards.diagnoses import Case
from camelcards.boards.entries import Entry, require_joinable
from camelcards.boards.play import get_play, remark_on
from camelcards.boards.players import Racer, find_racer, input_of
from camelcards.clock import now
from camelcards.errors import Conflict, DatabaseAway
from camelcards.jobs.race_inputs import race_input
from camelcards.jobs.submit import Submission
from camelcards.keys.keys import Grant
from camelcards.projects import Project
from camelcards.schemas.boards import Claim
from camelcards.schemas.jobs import Job
from camelcards.schemas.players import OwnVerdict, Play
from camelcards.storage.rows import BoardRow
from camelcards_api.caller import Caller


class PlayerCaller(Caller):
    """They have no scope, so whatever they read of the project, they read as a stranger would."""

    def __init__(self, request: Request, racer: Racer, board: BoardRow) -> None:
        super().__init__(request, Grant.of("a player", board.project_key, []))
        self.racer, self.board = racer, board

    async def play(self, wait: float = 0) -> Play:
        play, cases = await self.read(get_play, self.board, self.racer)
        if await self.threads.diagnoser.catch_up(cases, wait):
            play, _ = await self.read(get_play, self.board, self.racer)
        return play

    async def input(self) -> bytes:
        """It stays theirs after the close, to finish their program with."""
        if (opens_at := self.board.opens_at) and now() < opens_at:
            raise Conflict("board_not_open", f"The board opens at {opens_at:%F %T} UTC.")
        return await hand_out_input(self, self.racer)

    async def claim(self, part: int, answer: int, wait: float = 0) -> OwnVerdict:
        claim = Claim(player=self.racer.player, part=part, answer=answer)
        ruling = await self.threads.judge(
            ReceivedClaim(self.project, self.board.slug, claim, own=True)
        )
        fields, pending = dict(ruling.verdict), False
        # After its star a part's claims are free, and their hints would tell of the other part.
        if (ruling.counted or ruling.repeated) and not ruling.verdict.correct:
            case, hints = Case(ruling.job_key, part, answer), self.board.hints
            found = await self.threads.diagnoser.diagnose(case, wait if hints else 0)
            if hints:
                fields["explanations"], pending = found or [], found is None
        remark = remark_on(self.board, ruling.mix_up)
        return OwnVerdict(**fields, repeated=ruling.repeated, pending=pending, remark=remark)


async def hand_out_input(caller: Caller, racer: Racer) -> bytes:
    content = await caller.query(input_of, racer)
    if racer.started_at is None:
        # On a full disk, the input matters more than the note that it was fetched.
        with suppress(DatabaseAway):
            await caller.threads.note_start(racer)
    return content


async def join(caller: Caller, code: str, player: str, token: str | None = None) -> Racer:
    """Enter someone who has nothing but the code, in whichever project it belongs to."""
    board = require_joinable(await caller.query(board_with_code, code), now())
    project = Project(board.project_key, may_manage=False)
    entry = Entry("race", board.slug, player, "code", token)
    fresh = await to_thread.run_sync(race_input, board.slug)
    await caller.submit(Submission(project, Job, [fresh], entry))
    return await caller.query(find_racer, project, board.slug, player)
