"""A printout as words and the gaps between them, with no idea of any format."""

import re
from collections.abc import Callable, Hashable

import numpy as np

from camelcards.checker.number_parser import TERMINAL_CODE
from camelcards.scoring.parsed_input import Integers

MAX_WORDS = 3_000_000

_WORD = re.compile("([A-Z0-9]+)")
# Line breaks and colours, as a repr or JSON spells them.
_ESCAPED = re.compile(r"\\[nrt]|\\(?:x1b|u001b|033|e)\[[0-9;]{0,40}m")


class Unreadable(Exception):
    """Why no ranking can be read from a printout with certainty."""


class Pieces:
    """Strings that repeat a lot, so that a question is put once to each different one."""

    def __init__(self, pieces: list[str]) -> None:
        self._ids = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
        self.ids: Integers = np.fromiter(map(self._ids.__getitem__, pieces), np.int64, len(pieces))

    def once_each(self, measure: Callable[[str], int]) -> Integers:
        """By id."""
        return np.fromiter(map(measure, self._ids), np.int64, len(self._ids))

    def each(self, measure: Callable[[str], int]) -> Integers:
        return self.once_each(measure)[self.ids]

    def kinds(self, kind_of: Callable[[str], Hashable]) -> Integers:
        """A number for each piece, which it shares with the pieces of its kind."""
        seen: dict[Hashable, int] = {}
        return self.each(lambda piece: seen.setdefault(kind_of(piece), len(seen)))


class Printout:
    """Gap `i` comes before word `i`, and there is one more after the last word."""

    def __init__(self, text: str) -> None:
        self.text = _ESCAPED.sub(" ", TERMINAL_CODE.sub("", text)).upper()
        pieces = _WORD.split(self.text, MAX_WORDS + 1)
        if len(pieces) // 2 > MAX_WORDS:
            raise Unreadable(f"It has more than {MAX_WORDS:,} words.")
        self.words, self.gaps = Pieces(pieces[1::2]), Pieces(pieces[::2])
        self.lines: Integers = self.gaps.each(lambda gap: "\n" in gap).cumsum()[:-1]
        self._tallies: dict[str, Integers] = {}
        # A word's value, or -1 if it is no number.
        self.numbers = self.words.each(
            lambda word: int(word) if word.isdigit() and len(word) < 19 else -1
        )

    def __len__(self) -> int:
        return len(self.lines)

    def marks_between(self, places: Integers, marks: str) -> Integers:
        """A number for the tally of these marks between each word of `places` and the next."""
        if marks not in self._tallies:
            self._tallies[marks] = self.gaps.once_each(
                lambda gap: sum(gap.count(mark) * 7**place for place, mark in enumerate(marks))
            )
        tallies = self._tallies[marks][self.gaps.ids[places[0] : places[-1] + 1]]
        so_far: Integers = tallies.cumsum()[places - places[0]]
        return np.diff(so_far)
