"""Play a race: fetch one's own input, and claim answers."""

from collections.abc import Sequence
from datetime import datetime

from camelcards.boards.boards import require_started
from camelcards.boards.profiles import PlayerBanned, banned_among
from camelcards.boards.races.judging import ClaimResult, ReceivedClaim, judge_claims
from camelcards.boards.races.roster import Racer, TokenOwner, hand_out_inputs
from camelcards.errors import result_or_error
from camelcards.infra.clock import now
from camelcards.infra.runtime import Runtime
from camelcards.projects import Project
from camelcards.schemas.boards import Claim


def own_inputs(runtime: Runtime, owners: Sequence[TokenOwner]) -> list[bytes | Exception]:
    """Return each player's input, even after the close, so that they can finish their program."""
    with runtime.database.reading() as connection:
        banned = banned_among(connection, {(o.board.project_key, o.racer.player) for o in owners})

    def admit(owner: TokenOwner) -> Racer:
        require_started(owner.board, now())
        if (owner.board.project_key, owner.racer.player) in banned:
            raise PlayerBanned
        return owner.racer

    admitted = [result_or_error(admit, owner) for owner in owners]
    inputs = iter(hand_out_inputs(runtime, [each for each in admitted if isinstance(each, Racer)]))
    return [next(inputs) if isinstance(each, Racer) else each for each in admitted]


def own_claim(owner: TokenOwner, part: int, answer: int, received_at: datetime) -> ReceivedClaim:
    """Make the claim that a player sends with their token, and so without a key's rights."""
    project = Project(owner.board.project_key, may_manage=False)
    sent = Claim(player=owner.racer.player, part=part, answer=answer)
    return ReceivedClaim(project, owner.board.slug, sent, received_at=received_at)


def judge(runtime: Runtime, claims: Sequence[ReceivedClaim]) -> Sequence[ClaimResult | Exception]:
    """Judge the claims in one commit. Return each one's result, or its own refusal."""
    return runtime.transact(judge_claims, claims)
