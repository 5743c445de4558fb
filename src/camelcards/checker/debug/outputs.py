"""Find which of the numbers that a program prints is its total.

On a tiny input any number may equal the right total by chance. So the total's *place* in the output
is settled once, on two inputs of different sizes, and only that place is read from then on.
"""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from camelcards.checker.number_parser import TERMINAL_CODE, InvalidNumber, read_number

_PART = re.compile(r"\b(?:part|p|answer|solution|star|task)[ _#-]*(?:(1|one)|2|two)\b")
_TIME = re.compile(r"\b\d[\d.,]* ?(?:[mnuµμ]?s|m?secs?|[a-z]*seconds?)\b|\b\d+:\d\d:[\d.,]+")
_NUMBER = re.compile(
    r"(?<![\w.])-?(?:\d{1,3}([,._'\xa0\u202f])\d{3}(?:\1\d{3})*(?:\.0+)?|\d+(?:\.\d+)?(?:e[-+]?\d+)?)"
    r"[nl]?(?!\w)"
)
# What changes from run to run in a label: numbers, hands, plurals and padding.
_VARYING = re.compile(r"\w*\d\w*|s\b|\s")
_LONGEST_LABEL = 60
# Among so few, the total is there however wrong it is.
_FEW_NUMBERS = 3
# Both parts, each solved twice.
_MOST_TOTALS = 4
_PART_MARKS = {1: "<first>", 2: "<second>"}


class Place(NamedTuple):
    """What a number follows, and how many such numbers come after it."""

    label: str
    ends_line: bool
    from_the_end: int


# A number that is rounded or fractional is None.
Numbers = dict[Place, int | None]


@dataclass(frozen=True)
class Sample:
    """What a program printed for an input, and that input's right totals by part."""

    numbers: Numbers
    totals: dict[int, int]

    def is_near(self, place: Place, part: int) -> bool:
        number = self.numbers.get(place)
        return number is not None and self.totals[part] / 4 <= number <= self.totals[part] * 4


def numbers_in(output: str) -> Numbers:
    """In the order printed. Timings and the digits of "Part 2" are left out."""
    text = _TIME.sub("", TERMINAL_CODE.sub("", output).lower())
    text = _PART.sub(lambda found: _PART_MARKS[1 if found[1] else 2], text)
    found, heading = [], ""
    for line in text.splitlines():
        matches, start = list(_NUMBER.finditer(line)), 0
        for match in matches:
            label = heading + "#" * bool(start) + _VARYING.sub("", line[start : match.start()])
            found.append((label[-_LONGEST_LABEL:], match is matches[-1], _value(match[0])))
            start = match.end()
        # A part's name on a line of its own labels a lone number below it.
        is_heading = not matches and any(mark in line for mark in _PART_MARKS.values())
        heading = _VARYING.sub("", line) if is_heading else ""
    later = Counter((label, ends_line) for label, ends_line, _ in found)
    numbers = {}
    for label, ends_line, value in found:
        later[label, ends_line] -= 1
        numbers[Place(label, ends_line, later[label, ends_line])] = value
    return numbers


def _value(text: str) -> int | None:
    if text.isdigit() and len(text) < 100:
        return int(text)
    try:
        return read_number(text)
    except InvalidNumber:
        return None


def place_of_total(whole: Sample, probe: Sample, part: int) -> Place | None:
    right, other = whole.totals[part], whole.totals[3 - part]

    def likelihood(numbered: tuple[int, Place]) -> tuple[int, ...]:
        position, place = numbered
        number = whole.numbers[place]
        is_ours = _PART_MARKS[part] in place.label
        # With nothing between the part's name and the number, even 0 is meant as its total.
        is_announced = is_ours and place.label.strip(":=->") == _PART_MARKS[part].strip(">")
        return (
            is_announced and place.ends_line and place.from_the_end == 0 and place in probe.numbers,
            whole.is_near(place, part) + probe.is_near(place, part),
            is_ours - (_PART_MARKS[3 - part] in place.label),
            (number == right) - (number == other),
            probe.numbers.get(place) == probe.totals[part],
            probe.numbers.get(place) != number,
            # Of two bare totals, part 1's is printed first.
            -position if part == 1 and whole.is_near(place, part) else position,
        )

    near = Counter(place.label for place in whole.numbers if whole.is_near(place, part))

    def may_be_a_total(place: Place) -> bool:
        is_running_sum = near[place.label] > _MOST_TOTALS and place.from_the_end > 0
        if is_running_sum and whole.numbers[place] != right:
            return False
        is_near = whole.is_near(place, part) or probe.is_near(place, part)
        return is_near or _PART_MARKS[part] in place.label or len(whole.numbers) <= _FEW_NUMBERS

    candidates = (each for each in enumerate(whole.numbers) if may_be_a_total(each[1]))
    return max(candidates, key=likelihood, default=(0, None))[1]
