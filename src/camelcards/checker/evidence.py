"""Evidence for messages: hands cited from the user's input, and the rule that orders two."""

from camelcards.checker.findings import CitedHand
from camelcards.scoring.parsed_input import IntArray, ParsedInput, decode_hands
from camelcards.scoring.rules import PARTS, HandType, Rules

MAX_CITED_HANDS = 5

_ORDINALS = ("first", "second", "third", "fourth", "fifth")


def cite(parsed: ParsedInput, index: int) -> CitedHand:
    return CitedHand(int(parsed.lines[index]), decode_hands(parsed.codes[[index]])[0].decode())


def cite_first_few(parsed: ParsedInput, indexes: IntArray) -> tuple[list[CitedHand], str]:
    """Return the first few of these hands, and a text that lists them and counts the rest."""
    hands = [cite(parsed, index) for index in indexes[:MAX_CITED_HANDS]]
    more = len(indexes) - len(hands)
    return hands, ", ".join(map(str, hands)) + (f" and {more:,} more" if more else "")


def describe_type(hand_type: HandType) -> str:
    article = "a " if hand_type in ("high_card", "full_house") else ""
    return article + hand_type.replace("_", " ")


def explain_win(part: int, winner: CitedHand, loser: CitedHand) -> str:
    rules = PARTS[part]
    types = rules.hand_type(winner.cards), rules.hand_type(loser.cards)
    if types[0] != types[1]:
        return (
            f"{winner} beats {loser}, because {_describe_hand(rules, winner.cards)}"
            f" and {_describe_hand(rules, loser.cards)}."
        )
    index = next(n for n, card in enumerate(winner.cards) if card != loser.cards[n])
    ordinal, high, low = _ORDINALS[index], winner.cards[index], loser.cards[index]
    reminder = ", the weakest card in part 2" if low == rules.joker else ""
    return (
        f"{winner} beats {loser}: each is {describe_type(types[0])}, so the cards are compared as"
        f" dealt, and at the {ordinal} card {high} beats {low}{reminder}."
    )


def _describe_hand(rules: Rules, cards: str) -> str:
    played_as = rules.played_as(cards)
    subject = cards if played_as == cards else f"{cards}, played as {played_as},"
    return f"{subject} is {describe_type(rules.hand_type(cards))}"
