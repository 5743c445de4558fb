"""The threads in which requests do their blocking work, so that the event loop never does."""

from functools import partial

from anyio import CapacityLimiter, to_thread

from camelcards.boards.races.judging import ClaimResult, ReceivedClaim, judge_claims
from camelcards.boards.races.player_view import get_plays
from camelcards.boards.races.roster import hand_out_inputs, token_owners
from camelcards.errors import unwrap
from camelcards.runtime import Runtime
from camelcards.schemas.jobs import Batch, JobOrBatch
from camelcards.service.submit import Submission, accept
from camelcards_api.diagnosing import Diagnoser
from camelcards_api.gathering import Gatherer

_LARGE_INPUT_BYTES = 256 * 1024


class Threads:
    """Each kind of work has its own, so that none can crowd out another."""

    def __init__(self, runtime: Runtime) -> None:
        self._accept = partial(accept, runtime)
        self._accept_in_a_group = Gatherer(self._accept)
        self.judge: Gatherer[ReceivedClaim, ClaimResult] = Gatherer(
            lambda claims: runtime.transact(judge_claims, claims)
        )
        self.token_owner = Gatherer(partial(token_owners, runtime))
        self.play_of = Gatherer(partial(get_plays, runtime))
        self.hand_out_input = Gatherer(partial(hand_out_inputs, runtime))
        self.diagnoser = Diagnoser(runtime)
        self.writers = CapacityLimiter(8)
        # Long computations get just one: more would only fight over the GIL.
        self._large_inputs = CapacityLimiter(1)
        self.checks = CapacityLimiter(1)

    async def accept(self, submission: Submission[JobOrBatch]) -> JobOrBatch:
        """Batches and large inputs go by themselves, since a group would have to wait for them."""
        is_batch = submission.kind is Batch
        if is_batch or len(submission.inputs[0].content) > _LARGE_INPUT_BYTES:
            threads = self.writers if is_batch else self._large_inputs
            [outcome] = await to_thread.run_sync(self._accept, [submission], limiter=threads)
            work = unwrap(outcome)
        else:
            work = await self._accept_in_a_group(submission)
        assert isinstance(work, submission.kind)
        return work
