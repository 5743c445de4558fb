"""A slow, obvious scorer that shares no code with the real one."""

from functools import cache
from itertools import combinations_with_replacement

CARDS = "23456789TJQKA"
TYPES = {
    "11111": "high_card",
    "2111": "one_pair",
    "221": "two_pair",
    "311": "three_of_a_kind",
    "32": "full_house",
    "41": "four_of_a_kind",
    "5": "five_of_a_kind",
}


def shape(cards):
    return "".join(sorted((str(cards.count(card)) for card in set(cards)), reverse=True))


@cache
def best_shape(sorted_cards):
    """Try every card in each joker's place."""
    others = sorted_cards.replace("J", "")
    replacements = combinations_with_replacement(CARDS, 5 - len(others))
    return max(shape(others + "".join(choice)) for choice in replacements)


def strength(cards, part):
    if part == 1:
        return shape(cards), [CARDS.index(card) for card in cards]
    return best_shape("".join(sorted(cards))), ["J23456789TQKA".index(card) for card in cards]


def totals(text):
    hands = [line.split() for line in text.splitlines()]
    return {f"part{part}": total(hands, part) for part in (1, 2)}


def total(hands, part):
    ordered = sorted(hands, key=lambda hand: strength(hand[0], part))
    return sum(rank * int(bid) for rank, (_, bid) in enumerate(ordered, 1))
