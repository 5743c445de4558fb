import asyncio

from camelcards.boards.diagnoses import Case
from camelcards_api.diagnosing import Diagnoser


def test_a_class_waits_for_its_hints_but_a_hall_does_not(runtime):
    async def hints(diagnoser, count):
        # Of racers who have left, so each is looked up and found to be empty.
        cases = [Case(job_key, 1, 1) for job_key in range(count)]
        at_once = await asyncio.gather(*(diagnoser.diagnose_unless_rushed(c, 60) for c in cases))
        await diagnoser.catch_up(cases, 60)
        return at_once

    async def one_after_the_other():
        diagnoser = Diagnoser(runtime)
        return await hints(diagnoser, 150), await hints(diagnoser, 40)

    hall, class_after_it = asyncio.run(one_after_the_other())
    assert hall[-1] is None
    assert class_after_it == [[]] * 40
