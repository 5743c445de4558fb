"""Find which of the numbers that a program prints is its total.

On a tiny input any number may equal the right total by chance. So the total's position in the
output is chosen once, from two inputs of different sizes, and later runs read only that position.
"""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from camelcards.checker.number_parser import ANSI_ESCAPE, InvalidNumber, read_number

_PART = re.compile(r"\b(?:part|p|answer|solution|star|task)[ _#-]*(?:(1|one)|2|two)\b(?:-(?=\d))?")
_TIME = re.compile(r"\b\d[\d.,]* ?(?:[mnuµμ]?s|m?secs?|[a-z]*seconds?)\b|\b\d+:\d\d:[\d.,]+")
_NUMBER = re.compile(
    r"(?<![\w.])-?(?:\d{1,3}([,._'\xa0\u202f])\d{3}(?:\1\d{3})*(?:\.0+)?|\d+(?:\.\d+)?(?:e[-+]?\d+)?)"
    r"[nl]?(?!\w)"
)
# What changes from run to run in a label: numbers, hands, plurals and padding.
_VARYING = re.compile(r"\w*\d\w*|s\b|\s")
_MAX_LABEL_LENGTH = 60
# With this few numbers in the output, any of them may be the total, however wrong it is.
_FEW_NUMBERS = 3
# Both parts, each printed twice. More plausible totals under one label are a running sum.
_MAX_TOTALS = 4
_PART_MARKS = {1: "<first>", 2: "<second>"}
# The ends of labels, as `_VARYING` leaves them: "The answer is" has become "theansweri".
_ANSWER = re.compile(r"answeri?\W*$")
_TOTAL = re.compile(r"(?:(?<!sub)total|result|winning)i?\W*$")
_EXAMPLE_TOTALS = (6440, 5905)


class OutputPosition(NamedTuple):
    """A number's label (the text before it), and how many more numbers have the same label."""

    label: str
    ends_line: bool
    from_the_end: int


# A number that is rounded or fractional is None.
PrintedNumbers = dict[OutputPosition, int | None]


@dataclass(frozen=True)
class OutputSample:
    """What a program printed for an input, and that input's right totals by part."""

    numbers: PrintedNumbers
    totals: dict[int, int]

    def is_near(self, position: OutputPosition, part: int) -> bool:
        number = self.numbers.get(position)
        return number is not None and self.totals[part] / 4 <= number <= self.totals[part] * 4

    def is_plausible(self, position: OutputPosition | None, part: int) -> bool:
        """Say whether the number may be this part's total, and no count or other part's."""
        if position is None or not self.is_near(position, part):
            return False
        return _PART_MARKS[part] in position.label or (
            _PART_MARKS[3 - part] not in position.label
            and self.numbers[position] != self.totals[3 - part]
        )


def numbers_in(output: str) -> PrintedNumbers:
    """Return the numbers in the order printed, without timings and the digit of "Part 2"."""
    text = _TIME.sub("", ANSI_ESCAPE.sub("", output).lower())
    text = _PART.sub(lambda found: _PART_MARKS[1 if found[1] else 2], text)
    found, heading = [], ""
    for line in text.splitlines():
        matches, start = list(_NUMBER.finditer(line)), 0
        for match in matches:
            label = heading + "#" * bool(start) + _VARYING.sub("", line[start : match.start()])
            found.append((label[-_MAX_LABEL_LENGTH:], match is matches[-1], _value(match[0])))
            start = match.end()
        # A part's name on a line of its own labels a lone number below it.
        is_heading = not matches and any(mark in line for mark in _PART_MARKS.values())
        heading = _VARYING.sub("", line) if is_heading else ""
    later = Counter((label, ends_line) for label, ends_line, _ in found)
    numbers = {}
    for label, ends_line, value in found:
        later[label, ends_line] -= 1
        numbers[OutputPosition(label, ends_line, later[label, ends_line])] = value
    return numbers


def _value(text: str) -> int | None:
    if text.isdigit() and len(text) < 100:
        return int(text)
    try:
        return read_number(text)
    except InvalidNumber:
        return None


def find_total(full: OutputSample, probe: OutputSample, part: int) -> OutputPosition | None:
    right, other = full.totals[part], full.totals[3 - part]

    def follows_part_name(position: OutputPosition) -> bool:
        return position.label.strip(":=->") == _PART_MARKS[part].strip(">")

    def finality(position: OutputPosition) -> int:
        """Grade how firmly a label calls its number this part's outcome."""
        number = full.numbers[position]
        is_anothers = number != right and number in (other, *_EXAMPLE_TOTALS)
        if is_anothers or _PART_MARKS[3 - part] in position.label:
            return 0
        if follows_part_name(position) or (position.ends_line and _ANSWER.search(position.label)):
            return 2
        return bool(full.is_near(position, part) and _TOTAL.search(position.label))

    def likelihood(numbered: tuple[int, OutputPosition]) -> tuple[int, ...]:
        index, position = numbered
        number = full.numbers[position]
        is_last = position.ends_line and position.from_the_end == 0
        return (
            # A number that directly follows "Part N:" is that part's total, even if it is 0.
            follows_part_name(position) and is_last and position in probe.numbers,
            full.is_near(position, part) + probe.is_near(position, part),
            (_PART_MARKS[part] in position.label) - (_PART_MARKS[3 - part] in position.label),
            (number == right) - (number == other),
            probe.numbers.get(position) == probe.totals[part],
            probe.numbers.get(position) != number,
            # Of two bare totals, part 1's is printed first.
            -index if part == 1 and full.is_near(position, part) else index,
        )

    near = Counter(position.label for position in full.numbers if full.is_near(position, part))

    def may_be_a_total(position: OutputPosition) -> bool:
        is_running_sum = near[position.label] > _MAX_TOTALS and position.from_the_end > 0
        if is_running_sum and full.numbers[position] != right:
            return False
        is_near = full.is_near(position, part) or probe.is_near(position, part)
        is_named = _PART_MARKS[part] in position.label or finality(position) > 0
        return is_near or is_named or len(full.numbers) <= _FEW_NUMBERS

    # A number above a firmer label, such as "Answer:", is only a step on the way, even if right.
    candidates: list[tuple[int, OutputPosition]] = []
    firmest = 0
    for index, position in reversed(list(enumerate(full.numbers))):
        if may_be_a_total(position) and finality(position) >= firmest:
            candidates.append((index, position))
            firmest = finality(position)
    return max(candidates, key=likelihood, default=(0, None))[1]
