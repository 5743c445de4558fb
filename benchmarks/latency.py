"""How soon an idle service answers a single job."""

import time
from statistics import median, quantiles

from benchmarks import inputs
from benchmarks.common import MODES, report, warmed_up
from tests.support.stack import Stack


def measure(size: int = 200) -> None:
    """Submit SIZE jobs, and wait for each."""
    for mode, new_stack in MODES.items():
        with new_stack() as stack:
            warmed_up(stack)
            times = [_milliseconds_to_answer(stack, text) for text in inputs.realistic(size)]
        slowest = quantiles(times, n=100, method="inclusive")[-1]
        report(f"Submit to answer, {mode}", f"median {median(times):.1f} ms, 99th {slowest:.0f} ms")


def _milliseconds_to_answer(stack: Stack, text: str) -> float:
    time.sleep(0.05)
    start = time.perf_counter()
    answers = stack.client.submit(text, wait=60).answers
    taken = time.perf_counter() - start
    assert (answers.part1, answers.part2) == inputs.answers(text)
    return 1000 * taken
