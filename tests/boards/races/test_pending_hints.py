import asyncio

from camelcards.boards.races.hints import WrongAnswer
from camelcards.boards.races.judging import ClaimResult
from camelcards.schemas.boards import Verdict
from camelcards_api.concurrency.hint_pool import HintPool
from camelcards_api.concurrency.limiter import FairLimiter


def test_verdicts_wait_for_hints_unless_too_many_are_pending(runtime):
    async def ask(pool, wrong_answer):
        result = ClaimResult(
            Verdict(correct=False, stars=0, wrong_left=1, explanations=[]), wrong_answer
        )
        verdict = await pool.verdict_with_hint(1, result, 60, unless_busy=True)
        return None if verdict.pending else verdict.explanations

    async def hints(pool, count):
        # These jobs do not exist, so each hint is looked up and comes back empty.
        wrong_answers = [WrongAnswer(job_key, 1, 1) for job_key in range(count)]
        at_once = await asyncio.gather(*(ask(pool, c) for c in wrong_answers))
        await pool.compute_missing(1, wrong_answers, 60)
        return at_once

    async def one_after_the_other():
        pool = HintPool(runtime, FairLimiter(4))
        return await hints(pool, 150), await hints(pool, 40)

    many, few = asyncio.run(one_after_the_other())
    assert many[-1] is None
    assert few == [[]] * 40
