"""The rules of Camel Cards in plain Python. `ranking` builds its tables from them."""

from dataclasses import dataclass
from typing import Literal

HandType = Literal[
    "high_card",
    "one_pair",
    "two_pair",
    "three_of_a_kind",
    "full_house",
    "four_of_a_kind",
    "five_of_a_kind",
]

CARDS = "23456789TJQKA"
HAND_SIZE = 5
EXAMPLE = "32T3K 765\nT55J5 684\nKK677 28\nKTJJT 220\nQQQJA 483\n"

# Weakest first. A shape is the sizes of a hand's groups of equal cards.
TYPE_OF_SHAPE: dict[tuple[int, ...], HandType] = {
    (1, 1, 1, 1, 1): "high_card",
    (2, 1, 1, 1): "one_pair",
    (2, 2, 1): "two_pair",
    (3, 1, 1): "three_of_a_kind",
    (3, 2): "full_house",
    (4, 1): "four_of_a_kind",
    (5,): "five_of_a_kind",
}
HAND_TYPES = tuple(TYPE_OF_SHAPE.values())


@dataclass(frozen=True)
class Rules:
    """Hands compare by type, then card by card as dealt."""

    cards_weakest_first: str
    joker: str | None = None

    def played_as(self, cards: str) -> str:
        """Turn the jokers into the commonest other card, which is always best."""
        if self.joker is None or self.joker not in cards:
            return cards
        others = cards.replace(self.joker, "") or self.cards_weakest_first[-1]
        best = max(others, key=lambda card: (others.count(card), self.card_value(card)))
        return cards.replace(self.joker, best)

    def hand_type(self, cards: str) -> HandType:
        return TYPE_OF_SHAPE[shape(self.played_as(cards))]

    def pattern(self, cards: str) -> str:
        """Return the groups of equal cards: `KJ7K7` is `aabbJ` in part 2, and `aabbc` in part 1."""
        others = cards.replace(self.joker, "") if self.joker else cards
        groups = (letter * size for letter, size in zip("abcde", shape(others), strict=False))
        return "".join(groups).ljust(HAND_SIZE, "J")

    def card_value(self, card: str) -> int:
        return self.cards_weakest_first.index(card)


PARTS = {
    1: Rules(cards_weakest_first=CARDS),
    2: Rules(cards_weakest_first="J23456789TQKA", joker="J"),
}

PLAIN_PATTERNS = ("abcde", "aabcd", "aabbc", "aaabc", "aaabb", "aaaab", "aaaaa")
JOKER_PATTERNS = (
    *("abcdJ", "aabcJ", "aabbJ", "aaabJ", "aaaaJ"),
    *("abcJJ", "aabJJ", "aaaJJ", "abJJJ", "aaJJJ", "aJJJJ", "JJJJJ"),
)


def shape(cards: str) -> tuple[int, ...]:
    return tuple(sorted(map(cards.count, set(cards)), reverse=True))
