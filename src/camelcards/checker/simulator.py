"""Compute the total that a solver with given mistakes would get, fast enough to try thousands.

A solver has five steps: classify each hand, give each type a level, give each card a value, break
ties with those values, and sum the winnings. A `Mistake` replaces one or two of them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf

import numpy as np
from numpy.typing import NDArray

from camelcards.scoring.parsed_input import IntArray, ParsedInput, card_digits, encode_hands
from camelcards.scoring.rules import CARDS, HAND_TYPES, HandType, Rules

LEVEL_OF_TYPE = {hand_type: level for level, hand_type in enumerate(HAND_TYPES, 1)}
BELOW_ALL, ABOVE_ALL, LEFT_OUT = 0, 8, 9

Levels = NDArray[np.int8]
Classifier = Callable[[str], HandType]
TieBreak = Callable[[IntArray], IntArray]


@dataclass(frozen=True, eq=False)
class Mistake:
    id: str
    description: str
    remedy: str
    # Types: a classifier for hands with jokers, one for any hand after its jokers are replaced, a
    # fixed level for one pattern, and a remapping of levels.
    classify_jokers: Classifier | None = None
    classify: Classifier | None = None
    pattern_level: tuple[str, int] | None = None
    levels: Mapping[int, int] | None = None
    # Ties: a rewrite of the cards before comparing, their values in CARDS order, and the sort key.
    rewrite_for_ties: Callable[[str], str] | None = None
    card_values: tuple[int, ...] | None = None
    tie_break: TieBreak | None = None
    # The sum: maps the sorted hands' indexes to those that are added up, in rank order.
    summed: Callable[[IntArray], IntArray] | None = None
    first_rank: int = 1


def pack_values(values: IntArray, base: int = 16) -> IntArray:
    """Pack each row of card values into one number. A large enough base keeps their order."""
    place_values: IntArray = base ** np.arange(values.shape[1] - 1, -1, -1)
    return values @ place_values


class Simulator:
    def __init__(self, parsed: ParsedInput, rules: Rules) -> None:
        self._parsed, self._rules = parsed, rules
        self._cards = parsed.cards()
        self._played = [rules.played_as(cards) for cards in self._cards]
        self._with_jokers = [n for n, cards in enumerate(self._cards) if "J" in cards]
        self._largest_bid = int(parsed.bids.max())
        self._ranks = np.arange(len(parsed) + 2)
        patterns = np.array([rules.pattern(cards) for cards in self._cards])
        self._by_pattern = {p: np.flatnonzero(patterns == p) for p in set(patterns.tolist())}
        self._right_levels = np.empty(len(parsed), np.int8)
        for indexes in self._by_pattern.values():
            self._right_levels[indexes] = LEVEL_OF_TYPE[rules.hand_type(self._cards[indexes[0]])]
        # Cached, because these loop in Python or sort, and most candidates share their results.
        self._classified = cache(self._classify_each)
        self._rewritten = cache(self._rewrite_each)
        self._tie_order = cache(self._sort_by_ties)

    def total(self, mistakes: Sequence[Mistake]) -> int:
        order, ranks = self._order_and_ranks(mistakes)
        return int(self._parsed.bids.take(order).dot(ranks))

    def ranks(self, mistakes: Sequence[Mistake]) -> IntArray:
        """Return the number that each hand's bid is multiplied by, in the order of the file."""
        order, ranks = self._order_and_ranks(mistakes)
        return np.bincount(order, ranks, len(self._parsed)).astype(np.int64)

    def _order_and_ranks(self, mistakes: Sequence[Mistake]) -> tuple[IntArray, IntArray]:
        order = self.order(mistakes)
        first = 1 + sum(mistake.first_rank - 1 for mistake in mistakes)
        return order, self._ranks[first : first + len(order)]

    def max_interaction(self, first: Mistake, second: Mistake) -> float:
        """Bound how far two mistakes' joint effect can be from the sum of their effects."""
        if not (first.pattern_level and second.pattern_level):
            return inf
        (one, level), (other, other_level) = first.pattern_level, second.pattern_level
        if one == other or LEFT_OUT in (level, other_level):
            return inf
        # A total is each bid once, plus the winner's bid for every pair of hands. Only pairs with
        # one hand of each pattern are affected by both mistakes.
        pairs = len(self._by_pattern.get(one, ())) * len(self._by_pattern.get(other, ()))
        return 2 * pairs * self._largest_bid

    def order(self, mistakes: Sequence[Mistake]) -> IntArray:
        """Return the indexes of the hands that are added up, from rank 1 up."""
        rewrite_for_ties = card_values = tie_break = summed = None
        for mistake in mistakes:
            rewrite_for_ties = mistake.rewrite_for_ties or rewrite_for_ties
            card_values = mistake.card_values or card_values
            tie_break = mistake.tie_break or tie_break
            summed = mistake.summed or summed
        tie_order = self._tie_order(rewrite_for_ties, card_values, tie_break)
        levels = self._levels(mistakes)
        order = tie_order.take(levels.take(tie_order).argsort(kind="stable"))
        if levels[order[-1]] == LEFT_OUT:
            order = order[levels[order] != LEFT_OUT]
        return summed(order) if summed else order

    def _levels(self, mistakes: Sequence[Mistake]) -> Levels:
        levels = self._right_levels.copy()
        for mistake in mistakes:
            if mistake.classify_jokers or mistake.classify:
                classified = self._classified(mistake)
                levels = np.where(classified == self._right_levels, levels, classified)
        for mistake in mistakes:
            if mistake.levels:
                table = [mistake.levels.get(level, level) for level in range(LEFT_OUT + 1)]
                levels = np.array(table, np.int8).take(levels)
        for mistake in mistakes:
            if mistake.pattern_level and mistake.pattern_level[0] in self._by_pattern:
                levels[self._by_pattern[mistake.pattern_level[0]]] = mistake.pattern_level[1]
        return levels

    def _classify_each(self, mistake: Mistake) -> Levels:
        levels = self._right_levels.copy()
        if mistake.classify:
            levels[:] = [LEVEL_OF_TYPE[mistake.classify(cards)] for cards in self._played]
        if mistake.classify_jokers:
            types = (mistake.classify_jokers(self._cards[index]) for index in self._with_jokers)
            levels[self._with_jokers] = [LEVEL_OF_TYPE[hand_type] for hand_type in types]
        return levels

    def _rewrite_each(self, rewrite: Callable[[str], str]) -> IntArray:
        return encode_hands("".join(map(rewrite, self._cards)).encode())

    def _sort_by_ties(
        self,
        rewrite_for_ties: Callable[[str], str] | None,
        card_values: tuple[int, ...] | None,
        tie_break: TieBreak | None,
    ) -> IntArray:
        codes = self._rewritten(rewrite_for_ties) if rewrite_for_ties else self._parsed.codes
        value_of_digit = np.array(card_values or [self._rules.card_value(card) for card in CARDS])
        values = value_of_digit[card_digits(codes)]
        return (tie_break or pack_values)(values).argsort(kind="stable")
