import asyncio

from camelcards.boards.races.hints import WrongAnswer
from camelcards.boards.races.judging import ClaimResult
from camelcards.schemas.boards import Verdict
from camelcards_api.diagnosing import Diagnoser


def test_a_class_waits_for_its_hints_but_a_hall_does_not(runtime):
    async def ask(diagnoser, wrong_answer):
        result = ClaimResult(
            Verdict(correct=False, stars=0, wrong_left=1, explanations=[]), wrong_answer
        )
        verdict = await diagnoser.verdict_with_hint(result, 60, unless_rushed=True)
        return None if verdict.pending else verdict.explanations

    async def hints(diagnoser, count):
        # Of racers who have left, so each is looked up and found to be empty.
        wrong_answers = [WrongAnswer(job_key, 1, 1) for job_key in range(count)]
        at_once = await asyncio.gather(*(ask(diagnoser, c) for c in wrong_answers))
        await diagnoser.catch_up(wrong_answers, 60)
        return at_once

    async def one_after_the_other():
        diagnoser = Diagnoser(runtime)
        return await hints(diagnoser, 150), await hints(diagnoser, 40)

    hall, class_after_it = asyncio.run(one_after_the_other())
    assert hall[-1] is None
    assert class_after_it == [[]] * 40
