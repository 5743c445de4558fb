"""Shrink an input to the fewest hands that show a program's bug. The caller runs the program."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from camelcards.checker.debug import messages
from camelcards.checker.debug.shrinker import shrink
from camelcards.checker.debug.total_finder import OutputPosition, find_total
from camelcards.checker.debug.trials import Program, Trial, TrialRunner
from camelcards.scoring.parsed_input import ParsedInput
from camelcards.scoring.parser import parse_input
from camelcards.scoring.ranking import rank
from camelcards.scoring.rules import PARTS

# A small input whose hands trigger few bugs, and whose total is far from any count or index.
_PROBE = "88838 769\n25374 613\n66926 947\n"
_OTHER_PROBES = ("KK2K2 5\nA4A7Q 3\n", "23457 1\n")
_SMALL_BIDS = ((3, 5, 7, 11), (4, 9, 2, 7))
# With fewer hands, too many mistakes share a total.
_MIN_HANDS_FOR_ADVICE = 100
_FIXED_COUNT_FACTOR = 10

_FIXED_HAND_COUNT = (
    "Your program's total is wrong, and on a short input it is many times too high, which hides"
    " the bug. It seems to assume how many hands there are. Have it count them, and try again."
)
_HOW_INPUT_ARRIVES = (
    "The input goes to its standard input, unless the command has {} for the input's path, or --as"
    " gives the name of the file that it opens."
)
_NONDETERMINISTIC = (
    "Your program answers differently each time on the same input. Look for a result that depends"
    " on the order of a set or a hash map, on a variable that is never set, or on threads."
)


@dataclass(frozen=True)
class Diagnosis:
    """`input` is the smallest found on which the program is wrong or crashes."""

    correct: bool
    input: str | None
    expected: int | None
    got: int | None
    runs: int
    message: str


def debug(content: bytes, part: int, program: Program) -> Diagnosis:
    """Raises `InvalidInput` if the input cannot be read. Its right total is never revealed."""
    debugger = _Debugger(parse_input(content), part, TrialRunner(program, original=content))
    diagnosis = debugger.diagnose()
    return replace(diagnosis, message=debugger.mask_answer(diagnosis.message))


class _Debugger:
    def __init__(self, parsed: ParsedInput, part: int, runner: TrialRunner) -> None:
        self._parsed, self._part, self._runner = parsed, part, runner
        self._answer = rank(parsed, PARTS[part]).total

    def diagnose(self) -> Diagnosis:
        full = self._runner.run(self._parsed)
        if full.run.stopped:
            return self._message(f"Your program {full.run.stopped}, so it was stopped.")
        probe = self._runner.run(parse_input(_PROBE))
        position = find_total(full.sample, probe.sample, self._part)
        got = full.numbers[position] if position else None
        # A crash in the other part does not count against this one.
        if full.crashed and got != self._answer:
            return self._shrink_crash(full, probe)
        if position is None:
            return self._message(
                f"Your program printed no number that could be a total. {_HOW_INPUT_ARRIVES}"
            )
        if got is None:
            return self._message(
                "Your program's total is rounded or has a fraction. Add it up and print it as an"
                " integer."
            )
        if probe.numbers.get(position) == got and self._answer != probe.totals[self._part]:
            return self._message(
                "Your program prints the same total for different inputs, so it seems to ignore"
                f" the input that it is given. {_HOW_INPUT_ARRIVES}"
            )
        if self._runner.run(self._parsed).numbers.get(position) != got:
            return self._message(_NONDETERMINISTIC)
        if got == self._answer:
            return replace(self._message("Your program is right on this input."), correct=True)
        if full.sample.is_near(position, self._part) and self._assumes_hand_count(probe, position):
            advice = messages.known_mistake([(self._parsed, got)], self._part)
            return self._message(_FIXED_HAND_COUNT + advice)
        return self._shrink_wrong_total(full, position)

    def mask_answer(self, message: str) -> str:
        """Mask the right total, in any digit grouping, in the indented lines that quote stderr."""
        answer = re.compile(r"(?<!\d)" + r"[\W_]?".join(str(self._answer)) + r"(?!\d)")
        return re.sub(r"(?m)^ .*", lambda line: answer.sub("...", line[0]), message)

    def _assumes_hand_count(self, probe: Trial, position: OutputPosition) -> bool:
        """Detect a hard-coded hand count (three hands ranked 998 to 1,000), which hides the bug."""
        return (probe.numbers.get(position) or 0) > _FIXED_COUNT_FACTOR * probe.totals[self._part]

    def _shrink_wrong_total(self, full: Trial, position: OutputPosition) -> Diagnosis:
        def is_wrong(trial: Trial) -> bool:
            got = trial.numbers.get(position)
            return not trial.run.stopped and got not in (None, trial.totals[self._part])

        failures = self._shrink(full, is_wrong)
        smallest, got = failures[-1], failures[-1].numbers[position]
        again = (self._runner.run(smallest.parsed).numbers.get(position) for _ in range(2))
        if got is None or any(number != got for number in again):
            return self._message(_NONDETERMINISTIC)
        wrong_totals = (
            (trial.parsed, total)
            for trial in failures
            if (trial is full or len(trial.parsed) >= _MIN_HANDS_FOR_ADVICE)
            and (total := trial.numbers[position]) is not None
        )
        message = messages.wrong_total(smallest.parsed, self._part, got, self._expected(smallest))
        message += messages.known_mistake(wrong_totals, self._part)
        return self._result(smallest, got, message)

    def _shrink_crash(self, full: Trial, probe: Trial) -> Diagnosis:
        others = (self._runner.run(parse_input(text)) for text in _OTHER_PROBES)
        if probe.crashed and all(trial.crashed for trial in others):
            ending = messages.describe_crash(probe.run)
            if not self._runner.run(probe.parsed, final_newline=False).crashed:
                cause = "It trips over the line break that ends the input: skip empty lines."
                return self._result(probe, None, f"On this input your program {ending}\n\n{cause}")
            return self._message(
                f"On every input that was tried, your program {ending}\n\n{_HOW_INPUT_ARRIVES}"
            )

        def crashes(trial: Trial) -> bool:
            return trial.crashed and trial.run.status == full.run.status

        smallest = self._shrink(full, crashes)[-1]
        if not crashes(self._runner.run(smallest.parsed)):
            return self._message(_NONDETERMINISTIC)
        hands, ending = messages.these_hands(smallest.parsed), messages.describe_crash(smallest.run)
        return self._result(smallest, None, f"On {hands} your program crashes: it {ending}")

    def _shrink(self, full: Trial, is_failure: Callable[[Trial], bool]) -> list[Trial]:
        """The failing trials, largest first. File order is kept, since a bug may depend on it."""
        failures, passed = [full], set()

        def fails(parsed: ParsedInput) -> bool:
            key = parsed.codes.tobytes(), parsed.bids.tobytes()
            if key in passed or self._runner.is_exhausted:
                return False
            if is_failure(trial := self._runner.run(parsed)):
                failures.append(trial)
                return True
            passed.add(key)
            return False

        def subset_fails(indexes: list[int]) -> bool:
            return not self._runner.is_exhausted and fails(self._parsed.subset(np.sort(indexes)))

        in_order = rank(self._parsed, PARTS[self._part]).order.tolist()
        shrink(in_order, subset_fails)
        parsed = failures[-1].parsed
        for bids in _SMALL_BIDS:
            if len(parsed) <= len(bids):
                simpler = replace(parsed, bids=np.array(bids[: len(parsed)]))
                if rank(simpler, PARTS[self._part]).total != self._answer and fails(simpler):
                    break
        return failures

    def _expected(self, trial: Trial) -> int | None:
        total = trial.totals[self._part]
        return None if total == self._answer else total

    def _result(self, trial: Trial, got: int | None, message: str) -> Diagnosis:
        return Diagnosis(False, trial.text, self._expected(trial), got, self._runner.count, message)

    def _message(self, message: str) -> Diagnosis:
        return Diagnosis(False, None, None, None, self._runner.count, message)
