"""Point at hands of the user's own input, and put the rule that orders them into words."""

import numpy as np

from camelcards.checker.findings import CitedHand
from camelcards.scoring.parsed_input import Deal, Integers, decode_hands
from camelcards.scoring.ranking import strength_table
from camelcards.scoring.rules import HandType, Rules

MOST_HANDS_NAMED = 5

_ORDINALS = ("first", "second", "third", "fourth", "fifth")


def cite(deal: Deal, index: int) -> CitedHand:
    return CitedHand(int(deal.lines[index]), decode_hands(deal.codes[[index]])[0].decode())


def first_few(deal: Deal, indexes: Integers) -> tuple[list[CitedHand], str]:
    """A few of these hands, and the same in words, with how many more there are."""
    hands = [cite(deal, index) for index in indexes[:MOST_HANDS_NAMED]]
    more = len(indexes) - len(hands)
    return hands, in_a_row(hands) + (f" and {more:,} more" if more else "")


def in_a_row(hands: list[CitedHand]) -> str:
    return ", ".join(map(str, hands))


def type_in_words(hand_type: HandType) -> str:
    article = "a " if hand_type in ("high_card", "full_house") else ""
    return article + hand_type.replace("_", " ")


def first_pair_out_of_order(deal: Deal, rules: Rules, order: Integers) -> list[CitedHand]:
    """The first neighbours in a weakest-first order of which the earlier is the stronger."""
    strengths = strength_table(rules)[deal.codes[order]]
    falls = np.flatnonzero(strengths[:-1] > strengths[1:])
    return [cite(deal, index) for index in order[falls[0] : falls[0] + 2]] if len(falls) else []


def why_it_wins(rules: Rules, winner: CitedHand, loser: CitedHand) -> str:
    types = rules.hand_type(winner.cards), rules.hand_type(loser.cards)
    if types[0] != types[1]:
        return (
            f"{winner} beats {loser}, because {_described(rules, winner.cards)}"
            f" and {_described(rules, loser.cards)}."
        )
    place, high, low = next(
        (place, high, low)
        for place, high, low in zip(_ORDINALS, winner.cards, loser.cards, strict=True)
        if high != low
    )
    reminder = ", the weakest card in part 2" if low == rules.joker else ""
    return (
        f"{winner} beats {loser}: each is {type_in_words(types[0])}, so the cards are compared as"
        f" dealt, and at the {place} card {high} beats {low}{reminder}."
    )


def _described(rules: Rules, cards: str) -> str:
    played_as = rules.played_as(cards)
    subject = cards if played_as == cards else f"{cards}, played as {played_as},"
    return f"{subject} is {type_in_words(rules.hand_type(cards))}"
