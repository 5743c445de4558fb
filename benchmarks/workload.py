"""What the chaos run sends. All of it follows from a job's number, so no job need be remembered."""

from benchmarks import plain
from tests.support.samples import random_input

# One sender takes a share of consecutive jobs. Most go as a batch, which costs least.
_SHARE_JOBS, _SINGLES_IN_A_SHARE = 200, 5
# The projects take shares in this order, so some have far more work than others.
_TURNS = ("small", *("default", "second", "default", "third", "default") * 6)
PROJECTS = tuple(dict.fromkeys(_TURNS))
# This is a prime, so jobs at the same place in nearby shares have different inputs.
_DISTINCT_INPUTS = 10_007


class Workload:
    def __init__(self, job_count: int, hands: int) -> None:
        self.job_count, self.hands = job_count, hands
        self._inputs = [random_input(n, hands) for n in range(min(job_count, _DISTINCT_INPUTS))]
        self._answers = [plain.score(text) for text in self._inputs]

    def input_of(self, number: int) -> str:
        return self._inputs[number % _DISTINCT_INPUTS]

    def answers_of(self, number: int) -> tuple[int, int]:
        return self._answers[number % _DISTINCT_INPUTS]

    def shares(self) -> list[range]:
        numbers = range(self.job_count)
        return [numbers[start : start + _SHARE_JOBS] for start in numbers[::_SHARE_JOBS]]


def project_of(number: int) -> str:
    return _TURNS[number // _SHARE_JOBS % len(_TURNS)]


def requests_of(share: range) -> list[range]:
    """Return the numbers of the jobs in each of the share's requests."""
    singles, batch = share[:_SINGLES_IN_A_SHARE], share[_SINGLES_IN_A_SHARE:]
    return [range(number, number + 1) for number in singles] + ([batch] if batch else [])


def first_in_request(number: int) -> int:
    return min(number, number - number % _SHARE_JOBS + _SINGLES_IN_A_SHARE)


def event_types(project: str) -> list[str] | None:
    """Only one project's webhook takes every event, since a delivery costs more than a job."""
    return None if project == "small" else ["batch.finished"]
