"""Shrink an input until it shows the bug in a program, which the caller knows how to run."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from camelcards.checker.debug import wording
from camelcards.checker.debug.outputs import Place, place_of_total
from camelcards.checker.debug.shrinking import shrink
from camelcards.checker.debug.trials import Program, Trial, Trials
from camelcards.scoring.parsed_input import Deal
from camelcards.scoring.parser import parse_input
from camelcards.scoring.ranking import rank
from camelcards.scoring.rules import PARTS

# Hands that few bugs touch, with a total that no count or index is near.
_PROBE = "88838 769\n25374 613\n66926 947\n"
_OTHER_PROBES = ("KK2K2 5\nA4A7Q 3\n", "23457 1\n")
_SMALL_BIDS = ((3, 5, 7, 11), (4, 9, 2, 7))
# With fewer hands, too many mistakes share a total.
_FEWEST_HANDS_FOR_ADVICE = 100
_FAR_TOO_HIGH = 10

_FIXED_SIZE = (
    "Your program's total is wrong, and on a short input it is many times too high, which hides"
    " the bug. It seems to assume how many hands there are. Have it count them, and try again."
)
_HOW_INPUT_ARRIVES = (
    "The input goes to its standard input, unless the command has {} for the input's path, or --as"
    " gives the name of the file that it opens."
)
_UNSTEADY = (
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
    """Raises `InvalidInput` if the input cannot be read. Its right total is never given away."""
    session = _Session(parse_input(content), part, Trials(program, like=content))
    diagnosis = session.diagnose()
    return replace(diagnosis, message=session.without_the_answer(diagnosis.message))


class _Session:
    def __init__(self, deal: Deal, part: int, trials: Trials) -> None:
        self._deal, self._part, self._trials = deal, part, trials
        self._answer = rank(deal, PARTS[part]).total

    def diagnose(self) -> Diagnosis:
        whole = self._trials.run(self._deal)
        if whole.run.stopped:
            return self._no_input(f"Your program {whole.run.stopped}, so it was stopped.")
        probe = self._trials.run(parse_input(_PROBE))
        place = place_of_total(whole.sample, probe.sample, self._part)
        got = whole.numbers[place] if place else None
        # A crash in the other part does not count against this one.
        if whole.crashed and got != self._answer:
            return self._shrink_crash(whole, probe)
        if place is None:
            return self._no_input(
                f"Your program printed no number that could be a total. {_HOW_INPUT_ARRIVES}"
            )
        if got is None:
            return self._no_input(
                "Your program's total is rounded or has a fraction. Add it up and print it as an"
                " integer."
            )
        if probe.numbers.get(place) == got and self._answer != probe.totals[self._part]:
            return self._no_input(
                "Your program prints the same total for different inputs, so it seems to ignore"
                f" the input that it is given. {_HOW_INPUT_ARRIVES}"
            )
        if self._trials.run(self._deal).numbers.get(place) != got:
            return self._no_input(_UNSTEADY)
        if got == self._answer:
            return replace(self._no_input("Your program is right on this input."), correct=True)
        if whole.sample.is_near(place, self._part) and self._dwarfs_the_total(probe, place):
            advice = wording.known_mistake([(self._deal, got)], self._part)
            return self._no_input(_FIXED_SIZE + advice)
        return self._shrink_wrong_total(whole, place)

    def without_the_answer(self, message: str) -> str:
        """The program's own last words, which are indented, may hold it, in any grouping."""
        answer = re.compile(r"(?<!\d)" + r"[\W_]?".join(str(self._answer)) + r"(?!\d)")
        return re.sub(r"(?m)^ .*", lambda line: answer.sub("...", line[0]), message)

    def _dwarfs_the_total(self, probe: Trial, place: Place) -> bool:
        """As when three hands are paid ranks 998 to 1,000. Shrinking would find only that."""
        return (probe.numbers.get(place) or 0) > _FAR_TOO_HIGH * probe.totals[self._part]

    def _shrink_wrong_total(self, whole: Trial, place: Place) -> Diagnosis:
        def is_wrong(trial: Trial) -> bool:
            got = trial.numbers.get(place)
            return not trial.run.stopped and got not in (None, trial.totals[self._part])

        failures = self._shrink(whole, is_wrong)
        smallest, got = failures[-1], failures[-1].numbers[place]
        again = (self._trials.run(smallest.deal).numbers.get(place) for _ in range(2))
        if got is None or any(number != got for number in again):
            return self._no_input(_UNSTEADY)
        telling = (
            (trial.deal, total)
            for trial in failures
            if (trial is whole or len(trial.deal) >= _FEWEST_HANDS_FOR_ADVICE)
            and (total := trial.numbers[place]) is not None
        )
        message = wording.wrong_total(smallest.deal, self._part, got, self._expected(smallest))
        return self._found(smallest, got, message + wording.known_mistake(telling, self._part))

    def _shrink_crash(self, whole: Trial, probe: Trial) -> Diagnosis:
        others = (self._trials.run(parse_input(text)) for text in _OTHER_PROBES)
        if probe.crashed and all(trial.crashed for trial in others):
            ending = wording.how_it_ended(probe.run)
            if not self._trials.run(probe.deal, last_break=False).crashed:
                cause = "It trips over the line break that ends the input: skip empty lines."
                return self._found(probe, None, f"On this input your program {ending}\n\n{cause}")
            return self._no_input(
                f"On every input that was tried, your program {ending}\n\n{_HOW_INPUT_ARRIVES}"
            )

        def crashes(trial: Trial) -> bool:
            return trial.crashed and trial.run.status == whole.run.status

        smallest = self._shrink(whole, crashes)[-1]
        if not crashes(self._trials.run(smallest.deal)):
            return self._no_input(_UNSTEADY)
        hands, ending = wording.these_hands(smallest.deal), wording.how_it_ended(smallest.run)
        return self._found(smallest, None, f"On {hands} your program crashes: it {ending}")

    def _shrink(self, whole: Trial, is_failure: Callable[[Trial], bool]) -> list[Trial]:
        """Ever smaller trials that fail. Hands keep the file's order, on which a bug may depend."""
        failures, passed = [whole], set()

        def fails(deal: Deal) -> bool:
            key = deal.codes.tobytes(), deal.bids.tobytes()
            if key in passed or self._trials.are_spent:
                return False
            if is_failure(trial := self._trials.run(deal)):
                failures.append(trial)
                return True
            passed.add(key)
            return False

        in_order = rank(self._deal, PARTS[self._part]).order.tolist()
        shrink(in_order, lambda indexes: not self._trials.are_spent and fails(self._only(indexes)))
        deal = failures[-1].deal
        for bids in _SMALL_BIDS:
            if len(deal) <= len(bids):
                simpler = replace(deal, bids=np.array(bids[: len(deal)]))
                if rank(simpler, PARTS[self._part]).total != self._answer and fails(simpler):
                    break
        return failures

    def _only(self, indexes: Sequence[int]) -> Deal:
        kept = np.sort(indexes)
        return Deal(self._deal.lines[kept], self._deal.codes[kept], self._deal.bids[kept])

    def _expected(self, trial: Trial) -> int | None:
        total = trial.totals[self._part]
        return None if total == self._answer else total

    def _found(self, trial: Trial, got: int | None, message: str) -> Diagnosis:
        return Diagnosis(False, trial.text, self._expected(trial), got, self._trials.count, message)

    def _no_input(self, message: str) -> Diagnosis:
        return Diagnosis(False, None, None, None, self._trials.count, message)
