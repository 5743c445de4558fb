"""Run the user's program on chosen hands, with a limit on the number of runs."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from camelcards.checker.debug.total_finder import OutputSample, PrintedNumbers, numbers_in
from camelcards.scoring.parsed_input import ParsedInput
from camelcards.scoring.ranking import rank
from camelcards.scoring.rules import HAND_SIZE, PARTS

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


# Runs the user's program on the text of an input.
Program = Callable[[str], ProgramRun]


@dataclass(frozen=True)
class Trial:
    parsed: ParsedInput
    text: str
    run: ProgramRun

    @cached_property
    def numbers(self) -> PrintedNumbers:
        # Some languages print to stderr by default, so it is read unless the program failed.
        errors = "" if self.run.status else self.run.errors
        return numbers_in(f"{errors}\n{self.run.output}")

    @cached_property
    def totals(self) -> dict[int, int]:
        return {part: rank(self.parsed, rules).total for part, rules in PARTS.items()}

    @property
    def sample(self) -> OutputSample:
        """The numbers printed, without all-digit hands such as 66666 that the program may echo."""
        hands = {line[:HAND_SIZE] for line in self.text.splitlines()}
        hands -= set(map(str, self.totals.values()))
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


class TrialRunner:
    """Runs and counts trials. They keep the original's line endings, since a bug may need them."""

    def __init__(self, program: Program, original: bytes) -> None:
        self._program = program
        self._newline = "\r\n" if b"\r\n" in original else "\n"
        self._has_final_newline = original.endswith(b"\n")
        self.count = self._stopped = 0

    @property
    def is_exhausted(self) -> bool:
        return self.count >= MAX_RUNS or self._stopped >= MAX_STOPPED_RUNS

    def run(self, parsed: ParsedInput, *, final_newline: bool = True) -> Trial:
        lines = map("{} {}".format, parsed.cards(), parsed.bids.tolist())
        ending = self._newline if final_newline and self._has_final_newline else ""
        text = self._newline.join(lines) + ending
        run = self._program(text)
        self.count += 1
        self._stopped += bool(run.stopped)
        return Trial(parsed, text, run)
