"""Run the user's program on chosen hands, with a limit on the number of runs."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from camelcards.checker.debug.input_file import InputFile
from camelcards.checker.debug.total_finder import OutputSample, PrintedNumbers, numbers_in
from camelcards.scoring.ranking import rank
from camelcards.scoring.rules import PARTS

MAX_RUNS = 200
MAX_STOPPED_RUNS = 3

_NAN = re.compile(r"\bnan\b", re.IGNORECASE)


@dataclass(frozen=True)
class ProgramRun:
    """One run of a program. `status` is negative after a signal, and `stopped` names a limit."""

    output: str
    errors: str = ""
    status: int = 0
    stopped: str | None = None


# Runs the user's program on the bytes of an input.
Program = Callable[[bytes], ProgramRun]


@dataclass(frozen=True)
class Trial:
    file: InputFile
    run: ProgramRun

    @cached_property
    def numbers(self) -> PrintedNumbers:
        if self.run.stopped:
            return {}
        # Some languages print to stderr by default, so it is read unless the program failed.
        errors = "" if self.run.status else self.run.errors
        return numbers_in(f"{errors}\n{self.run.output}")

    @cached_property
    def totals(self) -> dict[int, int]:
        return {part: rank(self.file.parsed, part).total for part in PARTS}

    @cached_property
    def sample(self) -> OutputSample:
        """Return the numbers printed, without echoed hands that are all digits, such as 66666."""
        hands = set(self.file.parsed.cards()) - set(map(str, self.totals.values()))
        numbers = {key: each for key, each in self.numbers.items() if str(each) not in hands}
        return OutputSample(numbers, self.totals)

    @property
    def crashed(self) -> bool:
        """Say whether it crashed. A status alone is no proof, since C's `main` may return any."""
        run = self.run
        shows_error = run.status < 0 or run.status > 128 or run.errors.strip() or not self.numbers
        return bool(run.status and shows_error and not run.stopped)

    @property
    def printed_nan(self) -> bool:
        return bool(_NAN.search(self.run.output))

    @property
    def broke(self) -> bool:
        """Say whether it crashed, had to be stopped or printed NaN."""
        return self.crashed or self.printed_nan or bool(self.run.stopped)


class TrialRunner:
    """Runs trials, and counts them against the limits."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.count = self._stopped = 0

    @property
    def is_exhausted(self) -> bool:
        return self.count >= MAX_RUNS or self._stopped >= MAX_STOPPED_RUNS

    def run(self, file: InputFile) -> Trial:
        run = self._program(file.content)
        self.count += 1
        self._stopped += bool(run.stopped)
        return Trial(file, run)
