"""Split a program's output into words, and find the input's hands among them."""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from camelcards.checker.number_parser import ANSI_ESCAPE
from camelcards.scoring.parsed_input import IntArray, ParsedInput
from camelcards.scoring.rules import CARDS, HAND_SIZE

MAX_WORDS = 3_000_000

_WORD = re.compile("([A-Z0-9]+)")
# Line breaks and colour codes that are escaped, as in a repr or JSON.
_ESCAPED = re.compile(r"\\[nrt]|\\(?:x1b|u001b|033|e)\[[0-9;]{0,40}m")

_NAMES = "TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN JACK QUEEN KING ACE"
_CARD_OF_WORD = {
    spelling: digit
    for digit, (card, name) in enumerate(zip(CARDS, _NAMES.split(), strict=True))
    for spelling in (card, name, str(digit + 2), str(ord(card)), f"C{card}", f"N{card}")
} | dict.fromkeys(("JOKER", "WILD", "0", "1"), CARDS.index("J"))
_WHOLE = slice(None)
# As in `KK677`, `KK677bid` and `2KK677`.
_WORD_SLICES = (_WHOLE, slice(HAND_SIZE), slice(-HAND_SIZE, None))
# As in `Card { label: 'K', value: 13 }`.
_MAX_WORDS_PER_CARD = 5


class Unreadable(Exception):
    """No ranking can be read from a printout with certainty. The message says why."""


class InternedStrings:
    """A list of strings stored as ids, so that a function is called once per distinct string."""

    def __init__(self, strings: list[str]) -> None:
        self._ids = {string: number for number, string in enumerate(dict.fromkeys(strings))}
        self.ids = np.fromiter(map(self._ids.__getitem__, strings), np.int64, len(strings))

    def map_distinct(self, function: Callable[[str], int]) -> IntArray:
        """Return the function's value for each distinct string, indexed by id."""
        return np.fromiter(map(function, self._ids), np.int64, len(self._ids))

    def map_each(self, function: Callable[[str], int]) -> IntArray:
        return self.map_distinct(function)[self.ids]

    def group_ids(self, key: Callable[[str], Hashable]) -> IntArray:
        """Return a number for each string, equal for strings with the same key."""
        seen: dict[Hashable, int] = {}
        return self.map_each(lambda string: seen.setdefault(key(string), len(seen)))


class Printout:
    """A printout's words and gaps. Gap `i` comes before word `i`, and one follows the last."""

    def __init__(self, text: str) -> None:
        self.text = _ESCAPED.sub(" ", ANSI_ESCAPE.sub("", text)).upper()
        strings = _WORD.split(self.text, MAX_WORDS + 1)
        if len(strings) // 2 > MAX_WORDS:
            raise Unreadable(f"It has more than {MAX_WORDS:,} words.")
        self.words, self.gaps = InternedStrings(strings[1::2]), InternedStrings(strings[::2])
        self.lines: IntArray = self.gaps.map_each(lambda gap: "\n" in gap).cumsum()[:-1]
        self._mark_hashes: dict[str, IntArray] = {}
        # Each word's value, or -1 if it is not a number.
        self.numbers = self.words.map_each(
            lambda word: int(word) if word.isdigit() and len(word) < 19 else -1
        )

    def __len__(self) -> int:
        return len(self.lines)

    def punctuation_between(self, word_indexes: IntArray, marks: str) -> IntArray:
        """Return a hash of the counts of these marks between each of these words and the next."""
        if marks not in self._mark_hashes:
            self._mark_hashes[marks] = self.gaps.map_distinct(
                lambda gap: sum(gap.count(mark) * 7**power for power, mark in enumerate(marks))
            )
        hashes = self._mark_hashes[marks][self.gaps.ids[word_indexes[0] : word_indexes[-1] + 1]]
        cumulative: IntArray = hashes.cumsum()[word_indexes - word_indexes[0]]
        return np.diff(cumulative)


@dataclass(frozen=True)
class HandMatches:
    """Parallel arrays: each match's hand code, and the indexes of its first and last words."""

    codes: IntArray
    first: IntArray
    last: IntArray

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, chosen: IntArray) -> "HandMatches":
        return HandMatches(self.codes[chosen], self.first[chosen], self.last[chosen])


def find_matches(printout: Printout, parsed: ParsedInput) -> Iterator[HandMatches]:
    """Find hands in each spelling: a whole word, a word's start or end, then a word a card."""
    code_of = dict(zip(parsed.cards(), parsed.codes.tolist(), strict=True))
    for word_slice in _WORD_SLICES:
        yield _match_words(printout, code_of, word_slice)

    cards = card_of_each_word(printout)
    positions = np.flatnonzero(cards >= 0)
    for step in range(1, _MAX_WORDS_PER_CARD + 1):
        starts = positions[positions + step * (HAND_SIZE - 1) < len(cards)]
        yield _match_cards(parsed, cards, [starts + step * n for n in range(HAND_SIZE)])
    # Any number of other words between the cards, as in `[Number(2), King, ...]`.
    count = max(len(positions) - HAND_SIZE + 1, 0)
    yield _match_cards(parsed, cards, [positions[n : n + count] for n in range(HAND_SIZE)])


def card_of_each_word(printout: Printout) -> IntArray:
    """Return for each word the index in `CARDS` of the card that it may name, or -1."""
    return printout.words.map_each(lambda word: _CARD_OF_WORD.get(word, -1))


def _match_words(printout: Printout, code_of: dict[str, int], word_slice: slice) -> HandMatches:
    def code_in(word: str) -> int:
        applies = len(word) > HAND_SIZE or word_slice == _WHOLE
        return code_of.get(word[word_slice], -1) if applies else -1

    codes = printout.words.map_each(code_in)
    positions = np.flatnonzero(codes >= 0)
    return HandMatches(codes[positions], positions, positions)


def _match_cards(parsed: ParsedInput, cards: IntArray, positions: list[IntArray]) -> HandMatches:
    codes, all_cards = np.zeros_like(positions[0]), np.ones(len(positions[0]), bool)
    for position in positions:
        codes = codes * len(CARDS) + cards[position]
        all_cards &= cards[position] >= 0
    in_input = np.flatnonzero(all_cards & np.isin(codes, parsed.codes))
    return HandMatches(codes, positions[0], positions[-1])[in_input]
