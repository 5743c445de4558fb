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
_ASSERTION = re.compile(r"assert", re.IGNORECASE)


@dataclass(frozen=True)
class Diagnosis:
    """What `debug` found. `input` is the smallest on which the program is wrong or crashes.

    `got` without `input` is a total that was not judged, since no shorter input gave one.
    """

    correct: bool
    input: str | None
    expected: int | None
    got: int | None
    runs: int
    message: str


def debug(content: bytes, part: int, program: Program, input_hint: str = "") -> Diagnosis:
    """Find the smallest input on which a program fails. The whole input's total stays hidden.

    `input_hint` says how the program gets its input. It is shown if that may be what went wrong.
    """
    runner = TrialRunner(program, original=content)
    debugger = _Debugger(parse_input(content), part, runner, input_hint)
    diagnosis = debugger.diagnose()
    return replace(diagnosis, message=debugger.mask_answer(diagnosis.message))


class _Debugger:
    def __init__(
        self, parsed: ParsedInput, part: int, runner: TrialRunner, input_hint: str
    ) -> None:
        self._parsed, self._part, self._runner = parsed, part, runner
        self._input_hint = input_hint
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
            return self._shrink_failure(
                full, probe, lambda trial: trial.crashed, self._cause_of_failure(probe)
            )
        has_total = got == self._answer or full.sample.is_plausible(position, self._part)
        if full.printed_nan and not has_total:
            return self._shrink_failure(full, probe, lambda trial: trial.printed_nan, messages.NAN)
        if position is None:
            return self._message(
                "Your program printed no number that could be a total."
                f" It {messages.describe_run(full.run)}",
                self._input_hint,
            )
        if got is None:
            return self._message(messages.ROUNDED)
        if probe.numbers.get(position) == got and self._answer != probe.totals[self._part]:
            return self._message(
                "Your program prints the same total for different inputs, so it seems to ignore"
                " the input that it is given. On three hands it"
                f" {messages.describe_run(probe.run)}",
                messages.WHOLE_INPUT if full.sample.is_near(position, self._part) else "",
                self._input_hint,
            )
        if self._runner.run(self._parsed).numbers.get(position) != got:
            return self._message(messages.NONDETERMINISTIC)
        if got == self._answer:
            return replace(self._message("Your program is right on this input."), correct=True)
        if not self._follows_input(full, probe, position):
            message = (
                f"Your program prints {got}, which is not this input's total. debug cannot tell"
                " whether that is a bug or another file's total, because on a shorter input your"
                f" program {messages.describe_run(probe.run)}"
            )
            advice = messages.known_mistake([(self._parsed, got)], self._part).strip()
            return replace(self._message(message, self._cause_of_failure(probe), advice), got=got)
        if full.sample.is_near(position, self._part) and self._assumes_hand_count(probe, position):
            advice = messages.known_mistake([(self._parsed, got)], self._part)
            return self._message(messages.FIXED_HAND_COUNT + advice)
        return self._shrink_wrong_total(full, position)

    def mask_answer(self, message: str) -> str:
        """Mask the right total, in any digit grouping, in the indented lines that quote output."""
        answer = re.compile(r"(?<!\d)" + r"[\W_]?".join(str(self._answer)) + r"(?!\d)")
        return re.sub(r"(?m)^ .*", lambda line: answer.sub("...", line[0]), message)

    def _follows_input(self, full: Trial, probe: Trial, position: OutputPosition) -> bool:
        """Say whether another input changes the total.

        A program may only test itself on this input, and then print the total of another file.
        """

        def differs(trial: Trial) -> bool:
            got = trial.numbers.get(position)
            return not trial.crashed and got not in (None, full.numbers[position])

        all_but_one = self._parsed.subset(np.arange(1, len(self._parsed)))
        return differs(probe) or (len(all_but_one) > 0 and differs(self._runner.run(all_but_one)))

    def _cause_of_failure(self, trial: Trial) -> str:
        return messages.OWN_ASSERTION if _ASSERTION.search(trial.run.errors) else self._input_hint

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
            return self._message(messages.NONDETERMINISTIC)
        wrong_totals = (
            (trial.parsed, total)
            for trial in failures
            if (trial is full or len(trial.parsed) >= _MIN_HANDS_FOR_ADVICE)
            and (total := trial.numbers[position]) is not None
        )
        message = messages.wrong_total(smallest.parsed, self._part, got, self._expected(smallest))
        message += messages.known_mistake(wrong_totals, self._part)
        return self._result(smallest, got, message)

    def _shrink_failure(
        self, full: Trial, probe: Trial, fails: Callable[[Trial], bool], general_cause: str
    ) -> Diagnosis:
        """Shrink a crash or a NaN. `general_cause` is shown if it happens whatever the hands."""
        others = (self._runner.run(parse_input(text)) for text in _OTHER_PROBES)
        if fails(probe) and all(map(fails, others)):
            ending = messages.describe_run(probe.run)
            if not fails(self._runner.run(probe.parsed, final_newline=False)):
                message = f"On this input your program {ending}\n\n{messages.FINAL_LINE_BREAK}"
                return self._result(probe, None, message)
            return self._message(
                f"On every input that was tried, your program {ending}", general_cause
            )

        def fails_alike(trial: Trial) -> bool:
            return fails(trial) and trial.run.status == full.run.status

        smallest = self._shrink(full, fails_alike)[-1]
        if not fails_alike(self._runner.run(smallest.parsed)):
            return self._message(messages.NONDETERMINISTIC)
        hands, ending = messages.these_hands(smallest.parsed), messages.describe_run(smallest.run)
        return self._result(smallest, None, f"On {hands} your program {ending}")

    def _shrink(self, full: Trial, is_failure: Callable[[Trial], bool]) -> list[Trial]:
        """Return the failing trials, largest first. They keep file order, which a bug may need."""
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

    def _message(self, *paragraphs: str) -> Diagnosis:
        message = "\n\n".join(filter(None, paragraphs))
        return Diagnosis(False, None, None, None, self._runner.count, message)
