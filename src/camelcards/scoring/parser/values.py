"""Read one hand or one bid, or say exactly what is wrong with it."""

import re
from decimal import Decimal

from camelcards.scoring.parsed_input import MAX_TOTAL
from camelcards.scoring.parser.errors import BadLine, quoted
from camelcards.scoring.rules import CARDS, HAND_SIZE

CARD_LETTERS = CARDS + CARDS.lower()
HAND = re.compile(f"[{CARD_LETTERS}]{{{HAND_SIZE}}}")
NUMBER = re.compile(r"[-+]?([0-9]++([.,][0-9]*+)?|[.,][0-9]++)([eE][-+]?[0-9]{1,3})?")
GROUPED_DIGITS = re.compile(r"\+?[1-9][0-9]{0,2}([.,'\s][0-9]{3})+([.,][0-9]{1,2})?")

_SHORT_INTEGER = re.compile("[0-9]{1,15}")


def read_cards(field: str) -> str:
    if HAND.fullmatch(field):
        return field.upper()
    if not field:
        raise BadLine("The hand is missing.")
    if "10" in field and not field.replace("10", "").strip(CARD_LETTERS):
        raise BadLine(f"{quoted(field)} has 10 in it, which is not a card: write ten as T.")
    for character in field:
        if character not in CARD_LETTERS:
            raise BadLine(
                f"{quoted(character)} in {quoted(field)} is not a card. The cards are {CARDS}."
            )
    amount = "few" if len(field) < HAND_SIZE else "many"
    raise BadLine(f"{quoted(field)} has too {amount} cards: {len(field)}, not {HAND_SIZE}.")


def read_bid(field: str) -> int:
    if _SHORT_INTEGER.fullmatch(field):
        return int(field)
    if not field:
        raise BadLine("The bid is missing. A line is a hand and then its bid, like 32T3K 765.")
    if GROUPED_DIGITS.fullmatch(field):
        raise BadLine(
            f"The bid {quoted(field)} can be read two ways."
            " Write it in digits alone, with no thousands separator or decimal mark."
        )
    number = field.replace("\N{MINUS SIGN}", "-")
    if not NUMBER.fullmatch(number):
        raise BadLine(f"The bid {quoted(field)} is not a number.")
    bid = Decimal(number.replace(",", "."))
    if bid < 0:
        raise BadLine(f"The bid {quoted(field)} is negative. A bid is 0 or more.")
    if bid > MAX_TOTAL:
        raise BadLine(f"The bid {quoted(field)} is too large: totals must stay within 2^53 - 1.")
    if bid != int(bid):
        raise BadLine(f"The bid {quoted(field)} is fractional. A bid is a whole number.")
    return int(bid)
