"""Whether time grows in step with an input's size, and memory stays bounded."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks import inputs
from benchmarks.common import MODES, compare, report, seconds
from tests.support.stack import Stack

_ROUNDS = 3
# Each form, and the most hands of it that fit in 16 MiB.
_FORMS: dict[str, tuple[Callable[[str], bytes], int]] = {
    "clean": (str.encode, 1_000_000),
    "lower case with tabs": (lambda text: text.lower().replace(" ", "\t").encode(), 1_000_000),
    "quoted CSV with a header": (
        lambda text: re.sub(r"(\w+) (\w+)", r'"\2","\1"', "hand bid\n" + text).encode(),
        1_000_000,
    ),
    "UTF-16 with CRLF": (lambda text: text.replace("\n", "\r\n").encode("utf-16"), 760_000),
}


def measure() -> None:
    for mode, new_stack in MODES.items():
        with new_stack() as stack:
            stack.start_all()
            for form, (write, most) in _FORMS.items():
                _grow(
                    f"{mode}, {form}", most, lambda hands, write=write: _score(stack, write, hands)
                )
            _grow(f"{mode}, CSV export by rank", 1_000_000, lambda hands: _export(stack, hands))
            _read_meanwhile(mode, stack)
            compare("peak megabytes of any one process", stack.peak_megabytes(), at_most=500)


def _grow(name: str, most: int, timed: Callable[[int], float]) -> None:
    rounds = [(timed(most // 10), timed(most)) for _ in range(_ROUNDS)]
    tenth, whole = map(median, zip(*rounds, strict=True))
    report(name, f"{whole:.1f} s for {most:,} hands")
    compare("over a tenth as many", whole / tenth, at_most=12)


def _score(stack: Stack, write: Callable[[str], bytes], hands: int) -> float:
    content = write(inputs.large(hands))
    start = time.perf_counter()
    answers = stack.client.submit(content, wait=600).answers
    taken = time.perf_counter() - start
    assert (answers.part1, answers.part2) == inputs.answers(inputs.large(hands))
    return taken


def _export(stack: Stack, hands: int) -> float:
    job = next(job for job in stack.client.jobs() if job.hand_count == hands)

    def download() -> None:
        with stack.http.stream("GET", f"/v1/jobs/{job.id}/hands.csv?order=-part2") as response:
            assert sum(chunk.count(b"\n") for chunk in response.iter_bytes()) == hands + 1

    return seconds(download)


def _read_meanwhile(mode: str, stack: Stack) -> None:
    content = _FORMS["quoted CSV with a header"][0](inputs.large(1_000_000))
    job_id, times = next(stack.client.jobs()).id, []
    with ThreadPoolExecutor() as pool:
        scoring = pool.submit(stack.client.submit, content, wait=600)
        while not scoring.done():
            times.append(1000 * seconds(stack.client.job, job_id))
            time.sleep(0.02)
    figure = f"median {median(times):.0f} ms, longest {max(times):.0f} ms"
    report(f"{mode}, reading a job during the slowest", figure)
