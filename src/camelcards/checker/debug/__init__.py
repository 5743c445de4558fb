"""Shrink an input to the fewest hands that show a program's bug. The caller runs the program."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from camelcards.checker.debug import messages
from camelcards.checker.debug.input_file import FINAL_LINE_BREAK, InputFile
from camelcards.checker.debug.shrinker import drop_chunks, shrink
from camelcards.checker.debug.total_finder import OutputPosition, find_total
from camelcards.checker.debug.trials import Program, Trial, TrialRunner
from camelcards.scoring.ranking import rank
from camelcards.text import decode

# A small input whose hands trigger few bugs, and whose total is far from any count or index.
_PROBE = (("88838", 769), ("25374", 613), ("66926", 947))
_OTHER_PROBES = ((("KK2K2", 5), ("A4A7Q", 3)), (("23457", 1),))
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
    debugger = _Debugger(InputFile.read(content), part, TrialRunner(program), input_hint)
    diagnosis = debugger.diagnose()
    return replace(diagnosis, message=debugger.mask_answer(diagnosis.message))


class _Debugger:
    def __init__(self, file: InputFile, part: int, runner: TrialRunner, input_hint: str) -> None:
        self._file, self._parsed, self._part, self._runner = file, file.parsed, part, runner
        self._input_hint = input_hint
        self._answer = rank(file.parsed, part).total

    def diagnose(self) -> Diagnosis:
        full = self._runner.run(self._file)
        # A program that had to be stopped would probably take as long again.
        probe = full if full.run.stopped else self._runner.run(self._file.with_hands(_PROBE))
        position = find_total(full.sample, probe.sample, self._part)
        got = full.numbers[position] if position else None
        if got != self._answer and (quirks := self._find_quirks(full, probe)):
            return self._blame_quirks(full, position, quirks)
        if full.run.stopped:
            return self._message(f"Your program {full.run.stopped}, so it was stopped.")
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
        if self._runner.run(self._file).numbers.get(position) != got:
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

    def _find_quirks(self, full: Trial, probe: Trial) -> list[str]:
        """Find what in the file's form trips the program, by running it on tidied copies."""

        def is_cured(quirks: list[str]) -> bool:
            if self._runner.is_exhausted:
                return False
            trial = self._runner.run(self._file.without(quirks))
            position = find_total(trial.sample, probe.sample, self._part)
            got = trial.numbers[position] if position else None
            if trial.broke:
                # It may be the other part that breaks.
                return full.broke and got == self._answer
            return got is not None if full.broke else got == self._answer

        quirks = self._file.quirks()
        choices = [[each] for each in quirks]
        # Some programs need the final line break, so a wholly tidy copy keeps it.
        if len(tidy := [each for each in quirks if each != FINAL_LINE_BREAK]) > 1:
            choices += [tidy, quirks]
        cure = drop_chunks(next(filter(is_cured, choices), []), is_cured)
        # A second run shows that the cure was no luck.
        return cure if cure and is_cured(cure) else []

    def _blame_quirks(
        self, full: Trial, position: OutputPosition | None, quirks: list[str]
    ) -> Diagnosis:
        def total(trial: Trial) -> int | None:
            return trial.numbers.get(position) if position and not trial.broke else None

        def fails_alike(trial: Trial) -> bool:
            return trial.broke == full.broke and total(trial) != trial.totals[self._part]

        smallest = full if full.run.stopped else self._shrink(full, fails_alike)[-1]
        hands, got = smallest.file.parsed, total(smallest)
        outcome = (
            messages.outcome(hands, smallest.run)
            if got is None
            else messages.wrong_total(hands, self._part, got, self._expected(smallest))
        )
        return self._result(smallest, got, f"{outcome}\n\n{messages.trips_over(quirks)}")

    def _follows_input(self, full: Trial, probe: Trial, position: OutputPosition) -> bool:
        """Say whether another input changes the total.

        A program may only test itself on this input, and then print the total of another file.
        """

        def differs(trial: Trial) -> bool:
            got = trial.numbers.get(position)
            return not trial.crashed and got not in (None, full.numbers[position])

        rest = list(range(1, len(self._parsed)))
        return differs(probe) or (bool(rest) and differs(self._runner.run(self._file.subset(rest))))

    def _cause_of_failure(self, trial: Trial) -> str:
        return messages.OWN_ASSERTION if _ASSERTION.search(trial.run.errors) else self._input_hint

    def _assumes_hand_count(self, probe: Trial, position: OutputPosition) -> bool:
        """Detect a hard-coded hand count (three hands ranked 998 to 1,000), which hides the bug."""
        return (probe.numbers.get(position) or 0) > _FIXED_COUNT_FACTOR * probe.totals[self._part]

    def _shrink_wrong_total(self, full: Trial, position: OutputPosition) -> Diagnosis:
        def is_wrong(trial: Trial) -> bool:
            got = trial.numbers.get(position)
            return got not in (None, trial.totals[self._part])

        failures = self._shrink(full, is_wrong)
        smallest, got = failures[-1], failures[-1].numbers[position]
        again = (self._runner.run(smallest.file).numbers.get(position) for _ in range(2))
        if got is None or any(number != got for number in again):
            return self._message(messages.NONDETERMINISTIC)
        wrong_totals = (
            (trial.file.parsed, total)
            for trial in failures
            if (trial is full or len(trial.file.parsed) >= _MIN_HANDS_FOR_ADVICE)
            and (total := trial.numbers[position]) is not None
        )
        hands = smallest.file.parsed
        message = messages.wrong_total(hands, self._part, got, self._expected(smallest))
        message += messages.known_mistake(wrong_totals, self._part)
        return self._result(smallest, got, message)

    def _shrink_failure(
        self, full: Trial, probe: Trial, fails: Callable[[Trial], bool], general_cause: str
    ) -> Diagnosis:
        """Shrink a crash or a NaN. `general_cause` is shown if it happens whatever the hands."""
        others = (self._runner.run(self._file.with_hands(hands)) for hands in _OTHER_PROBES)
        if fails(probe) and all(map(fails, others)):
            ending = messages.describe_run(probe.run)
            return self._message(
                f"On every input that was tried, your program {ending}", general_cause
            )

        def fails_alike(trial: Trial) -> bool:
            return fails(trial) and trial.run.status == full.run.status

        smallest = self._shrink(full, fails_alike)[-1]
        if not fails_alike(self._runner.run(smallest.file)):
            return self._message(messages.NONDETERMINISTIC)
        return self._result(smallest, None, messages.outcome(smallest.file.parsed, smallest.run))

    def _shrink(self, full: Trial, is_failure: Callable[[Trial], bool]) -> list[Trial]:
        """Return the failing trials, largest first. They keep file order, which a bug may need."""
        failures, passed = [full], set()

        def fails(file: InputFile) -> bool:
            if file.content in passed or self._runner.is_exhausted:
                return False
            if is_failure(trial := self._runner.run(file)):
                failures.append(trial)
                return True
            passed.add(file.content)
            return False

        def subset_fails(indexes: list[int]) -> bool:
            return not self._runner.is_exhausted and fails(self._file.subset(sorted(indexes)))

        shrink(rank(self._parsed, self._part).order.tolist(), subset_fails)
        smallest = failures[-1].file
        for bids in _SMALL_BIDS:
            if len(smallest.parsed) <= len(bids):
                simpler = smallest.with_hands(zip(smallest.parsed.cards(), bids, strict=False))
                if rank(simpler.parsed, self._part).total != self._answer and fails(simpler):
                    break
        return failures

    def _expected(self, trial: Trial) -> int | None:
        total = trial.totals[self._part]
        return None if total == self._answer else total

    def _result(self, trial: Trial, got: int | None, message: str) -> Diagnosis:
        text = decode(trial.file.content).text
        return Diagnosis(False, text, self._expected(trial), got, self._runner.count, message)

    def _message(self, *paragraphs: str) -> Diagnosis:
        message = "\n\n".join(filter(None, paragraphs))
        return Diagnosis(False, None, None, None, self._runner.count, message)
