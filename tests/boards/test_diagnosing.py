import asyncio

from camelcards.boards.races.claims import Ruling
from camelcards.boards.races.hints import Case
from camelcards.schemas.boards import Verdict
from camelcards_api.diagnosing import Diagnoser


def test_a_class_waits_for_its_hints_but_a_hall_does_not(runtime):
    async def ask(diagnoser, case):
        ruling = Ruling(Verdict(correct=False, stars=0, wrong_left=1, explanations=[]), case)
        verdict = await diagnoser.verdict_with_hint(ruling, 60, unless_rushed=True)
        return None if verdict.pending else verdict.explanations

    async def hints(diagnoser, count):
        # Of racers who have left, so each is looked up and found to be empty.
        cases = [Case(job_key, 1, 1) for job_key in range(count)]
        at_once = await asyncio.gather(*(ask(diagnoser, c) for c in cases))
        await diagnoser.catch_up(cases, 60)
        return at_once

    async def one_after_the_other():
        diagnoser = Diagnoser(runtime)
        return await hints(diagnoser, 150), await hints(diagnoser, 40)

    hall, class_after_it = asyncio.run(one_after_the_other())
    assert hall[-1] is None
    assert class_after_it == [[]] * 40
