"""Run a program on chosen hands, within a budget."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from camelcards.checker.debug.outputs import Numbers, Sample, numbers_in
from camelcards.scoring.parsed_input import Deal, decode_hands
from camelcards.scoring.ranking import rank
from camelcards.scoring.rules import HAND_SIZE, PARTS

MAX_RUNS = 200
MAX_STOPPED_RUNS = 3


@dataclass(frozen=True)
class ProgramRun:
    """`status` is negative after a signal. `stopped` says how the program overran a limit."""

    output: str
    errors: str = ""
    status: int = 0
    stopped: str | None = None


# From the text of an input to a run on it.
Program = Callable[[str], ProgramRun]


@dataclass(frozen=True)
class Trial:
    deal: Deal
    text: str
    run: ProgramRun

    @cached_property
    def numbers(self) -> Numbers:
        # Some languages print to standard error by default, but a crash's words are no result.
        errors = "" if self.run.status else self.run.errors
        return numbers_in(f"{errors}\n{self.run.output}")

    @cached_property
    def totals(self) -> dict[int, int]:
        return {part: rank(self.deal, rules).total for part, rules in PARTS.items()}

    @property
    def sample(self) -> Sample:
        """Without the hands of digits, such as 66666, that a program may print back."""
        hands = {line[:HAND_SIZE] for line in self.text.splitlines()}
        hands -= set(map(str, self.totals.values()))
        numbers = {place: each for place, each in self.numbers.items() if str(each) not in hands}
        return Sample(numbers, self.totals)

    @property
    def crashed(self) -> bool:
        """A C program's `main` may end with any status, so a status alone is no crash."""
        run = self.run
        complained = run.status < 0 or run.status > 128 or run.errors.strip() or not self.numbers
        return bool(run.status and complained and not run.stopped)


class Trials:
    """Inputs end their lines as the user's does, since a program may depend on that."""

    def __init__(self, program: Program, like: bytes) -> None:
        self._program = program
        self._line_break = "\r\n" if b"\r\n" in like else "\n"
        self._ends_in_a_break = like.endswith(b"\n")
        self.count = self._stopped = 0

    @property
    def are_spent(self) -> bool:
        return self.count >= MAX_RUNS or self._stopped >= MAX_STOPPED_RUNS

    def run(self, deal: Deal, *, last_break: bool = True) -> Trial:
        lines = map(
            "{} {}".format, decode_hands(deal.codes).astype(str).tolist(), deal.bids.tolist()
        )
        text = self._line_break.join(lines) + self._line_break * (
            last_break and self._ends_in_a_break
        )
        run = self._program(text)
        self.count += 1
        self._stopped += bool(run.stopped)
        return Trial(deal, text, run)
