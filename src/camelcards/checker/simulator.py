"""Score a deal as a program with given mistakes would, thousands of times in a blink.

A solver has five steps: type each hand, give each type a level, give each card a value, break
ties with those values, and pay the sorted hands. A mistake replaces one step, or now and then two.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf

import numpy as np
from numpy.typing import NDArray

from camelcards.scoring.parsed_input import Deal, Integers, card_digits, decode_hands, encode
from camelcards.scoring.rules import CARDS, HAND_TYPES, HandType, Rules

LEVEL_OF_TYPE = {hand_type: level for level, hand_type in enumerate(HAND_TYPES, 1)}
BELOW_ALL, ABOVE_ALL, LEFT_OUT = 0, 8, 9

Levels = NDArray[np.int8]
Typing = Callable[[str], HandType]
TieBreak = Callable[[Integers], Integers]


@dataclass(frozen=True, eq=False)
class Mistake:
    id: str
    fault: str
    remedy: str
    # Types: of a hand with jokers, of any hand once its jokers are played, or of one pattern.
    joker_typing: Typing | None = None
    typing: Typing | None = None
    pattern_level: tuple[str, int] | None = None
    levels: Mapping[int, int] | None = None
    # Ties: the cards that are compared, their values in the order of CARDS, and how.
    tied_cards: Callable[[str], str] | None = None
    card_values: tuple[int, ...] | None = None
    tie_break: TieBreak | None = None
    # The sum: from the indexes of the sorted hands to those that are paid.
    paid: Callable[[Integers], Integers] | None = None
    first_rank: int = 1


def as_number(values: Integers, base: int = 16) -> Integers:
    """Each row of card values as one number. In a large enough base, that is the right order."""
    place_values: Integers = base ** np.arange(values.shape[1] - 1, -1, -1)
    return values @ place_values


class Simulator:
    def __init__(self, deal: Deal, rules: Rules) -> None:
        self._deal, self._rules = deal, rules
        self._cards = [cards.decode() for cards in decode_hands(deal.codes).tolist()]
        self._played = [rules.played_as(cards) for cards in self._cards]
        self._with_jokers = [n for n, cards in enumerate(self._cards) if "J" in cards]
        self._largest_bid = int(deal.bids.max())
        self._ranks = np.arange(len(deal) + 2)
        patterns = np.array([rules.pattern(cards) for cards in self._cards])
        self._hands_like = {p: np.flatnonzero(patterns == p) for p in set(patterns.tolist())}
        self._right_levels = np.empty(len(deal), np.int8)
        for indexes in self._hands_like.values():
            self._right_levels[indexes] = LEVEL_OF_TYPE[rules.hand_type(self._cards[indexes[0]])]
        # These call Python for each hand, or sort. Most candidates share their results.
        self._typed = cache(self._type_each)
        self._recoded = cache(self._rewrite_each)
        self._by_ties = cache(self._sort_by_ties)

    def total(self, mistakes: Sequence[Mistake]) -> int:
        order, ranks = self._payment(mistakes)
        return int(self._deal.bids.take(order).dot(ranks))

    def ranks(self, mistakes: Sequence[Mistake]) -> Integers:
        """What each hand's bid is multiplied by, in the order of the file."""
        order, ranks = self._payment(mistakes)
        return np.bincount(order, ranks, len(self._deal)).astype(np.int64)

    def _payment(self, mistakes: Sequence[Mistake]) -> tuple[Integers, Integers]:
        order = self.order(mistakes)
        first = 1 + sum(mistake.first_rank - 1 for mistake in mistakes)
        return order, self._ranks[first : first + len(order)]

    def largest_interplay(self, first: Mistake, second: Mistake) -> float:
        """How far the effect of two mistakes together can be from the sum of their effects."""
        if not (first.pattern_level and second.pattern_level):
            return inf
        (one, level), (other, other_level) = first.pattern_level, second.pattern_level
        if one == other or LEFT_OUT in (level, other_level):
            return inf
        # Besides each bid once, a total holds the winner's bid for every pair of hands.
        # Only the pairs with a hand of each pattern feel both mistakes.
        pairs = len(self._hands_like.get(one, ())) * len(self._hands_like.get(other, ()))
        return 2 * pairs * self._largest_bid

    def order(self, mistakes: Sequence[Mistake]) -> Integers:
        """The indexes of the hands that are paid, from rank 1 up."""
        tied_cards = card_values = tie_break = paid = None
        for mistake in mistakes:
            tied_cards = mistake.tied_cards or tied_cards
            card_values = mistake.card_values or card_values
            tie_break = mistake.tie_break or tie_break
            paid = mistake.paid or paid
        by_ties, levels = self._by_ties(tied_cards, card_values, tie_break), self._levels(mistakes)
        order = by_ties.take(levels.take(by_ties).argsort(kind="stable"))
        if levels[order[-1]] == LEFT_OUT:
            order = order[levels[order] != LEFT_OUT]
        return paid(order) if paid else order

    def _levels(self, mistakes: Sequence[Mistake]) -> Levels:
        levels = self._right_levels.copy()
        for mistake in mistakes:
            if mistake.joker_typing or mistake.typing:
                typed = self._typed(mistake)
                levels = np.where(typed == self._right_levels, levels, typed)
        for mistake in mistakes:
            if mistake.levels:
                table = [mistake.levels.get(level, level) for level in range(LEFT_OUT + 1)]
                levels = np.array(table, np.int8).take(levels)
        for mistake in mistakes:
            if mistake.pattern_level and mistake.pattern_level[0] in self._hands_like:
                levels[self._hands_like[mistake.pattern_level[0]]] = mistake.pattern_level[1]
        return levels

    def _type_each(self, mistake: Mistake) -> Levels:
        levels = self._right_levels.copy()
        if mistake.typing:
            levels[:] = [LEVEL_OF_TYPE[mistake.typing(cards)] for cards in self._played]
        if mistake.joker_typing:
            types = (mistake.joker_typing(self._cards[index]) for index in self._with_jokers)
            levels[self._with_jokers] = [LEVEL_OF_TYPE[hand_type] for hand_type in types]
        return levels

    def _rewrite_each(self, rewrite: Callable[[str], str]) -> Integers:
        return encode("".join(map(rewrite, self._cards)).encode())

    def _sort_by_ties(
        self,
        tied_cards: Callable[[str], str] | None,
        card_values: tuple[int, ...] | None,
        tie_break: TieBreak | None,
    ) -> Integers:
        codes = self._recoded(tied_cards) if tied_cards else self._deal.codes
        value_of_digit = np.array(card_values or [self._rules.card_value(card) for card in CARDS])
        values = value_of_digit[card_digits(codes)]
        return (tie_break or as_number)(values).argsort(kind="stable")
