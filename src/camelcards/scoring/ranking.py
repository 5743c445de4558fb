"""Rank a whole input with one table look-up and one integer sort.

There are only 13^5 hands, so a table holds the *strength* of each: its type, followed by its five
card values, as a number in base 13. In part 1 `32T3K` is one pair, so its digits are 1 1 0 8 1 11.
Comparing two strengths is then comparing two hands.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from camelcards.scoring.parsed_input import POSSIBLE_HANDS, IntArray, ParsedInput, decode_hands
from camelcards.scoring.rules import CARDS, HAND_SIZE, HAND_TYPES, PARTS, Rules

_INDEX_BITS = 32


@dataclass(frozen=True)
class Ranking:
    """An input ranked for one part. Both arrays run from the weakest hand to the strongest."""

    order: IntArray
    strengths: IntArray
    total: int

    def ranks(self) -> IntArray:
        return self._in_file_order(np.arange(1, len(self.order) + 1))

    def types(self) -> IntArray:
        """Return each hand's index in `HAND_TYPES`."""
        return self._in_file_order(self.strengths // POSSIBLE_HANDS)

    def _in_file_order(self, values: IntArray) -> IntArray:
        result = np.empty_like(values)
        result[self.order] = values
        return result


def rank(parsed: ParsedInput, part: int) -> Ranking:
    # `sort` is far faster than `argsort`, so each hand's index is packed into its key's low bits.
    # That also gives the earlier of two equal hands the lower rank.
    indexes = np.arange(len(parsed))
    keys = strength_table(part).take(parsed.codes).astype(np.int64)
    keys <<= _INDEX_BITS
    keys |= indexes
    keys.sort()
    order = keys & (1 << _INDEX_BITS) - 1
    keys >>= _INDEX_BITS
    indexes += 1
    return Ranking(order, strengths=keys, total=int(parsed.bids.take(order) @ indexes))


def strengths_of(codes: IntArray, part: int) -> NDArray[np.int32]:
    return strength_table(part)[codes]


def types_of(codes: IntArray, part: int) -> IntArray:
    """Return each hand's index in `HAND_TYPES`."""
    return strengths_of(codes, part).astype(np.int64) // POSSIBLE_HANDS


def inversions_in(codes: IntArray, part: int) -> IntArray:
    """Return the positions of the hands that are stronger than the next one."""
    return np.flatnonzero(np.diff(strengths_of(codes, part)) < 0)


@cache
def strength_table(part: int) -> NDArray[np.int32]:
    """Return the strength of every possible hand, by code."""
    rules = PARTS[part]
    positions = np.indices((len(CARDS),) * HAND_SIZE, dtype=np.int8, sparse=True)
    card_values = np.array([rules.card_value(card) for card in CARDS], np.int32)
    strengths = _type_table(rules, positions)
    for cards in positions:
        strengths = strengths * len(CARDS) + card_values[cards]
    return strengths.ravel()


def _type_table(rules: Rules, positions: tuple[NDArray[np.int8], ...]) -> NDArray[np.int32]:
    # The type depends only on the number of jokers and of matching pairs of cards, so the slow
    # `Rules.hand_type` is called for just one hand of each combination.
    joker = CARDS.index(rules.joker) if rules.joker else -1
    patterns = np.zeros((len(CARDS),) * HAND_SIZE, np.uint8)
    for cards in positions:
        patterns += (cards == joker) * np.uint8(16)
    for left, right in combinations(positions, 2):
        patterns += left == right
    found, examples = np.unique(patterns, return_index=True)
    types = np.zeros(256, np.int32)
    hands = map(bytes.decode, decode_hands(examples))
    types[found] = [HAND_TYPES.index(rules.hand_type(hand)) for hand in hands]
    return types[patterns]
