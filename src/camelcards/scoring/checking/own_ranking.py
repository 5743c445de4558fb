"""Find the first fault in the order that a user's program sorted the hands into."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence

import numpy as np

from camelcards.scoring.checking.citing import cite, first_pair_out_of_order, why_it_wins
from camelcards.scoring.checking.findings import CitedHand, Misordering
from camelcards.scoring.deal import Deal, Integers, spell
from camelcards.scoring.reading import as_bytes
from camelcards.scoring.reading.refusals import InvalidInput, quoted
from camelcards.scoring.reading.text import content_lines, decode
from camelcards.scoring.reading.values import HAND
from camelcards.scoring.rules import PARTS

_HAND_AMONG_OTHER_TEXT = re.compile(rf"(?<![^\W_]){HAND.pattern}(?![^\W_])")
_MOST_HANDS_NAMED = 5


def first_fault(deal: Deal, part: int, ranking: Sequence[str] | str | bytes) -> Misordering | None:
    unclaimed = defaultdict(list)
    for index, cards in reversed(list(enumerate(spell(deal.codes).tolist()))):
        unclaimed[cards.decode()].append(index)
    try:
        entries = _entries(ranking, unclaimed) if isinstance(ranking, str | bytes) else ranking
    except InvalidInput as refusal:
        return Misordering([], f"The ranking cannot be read. {refusal}")
    if not entries:
        return Misordering([], "The ranking has no hands. List them one to a line, like 32T3K.")

    order, extra = [], []
    for entry in entries:
        cards = entry if entry in unclaimed else _hand_in(entry, unclaimed) or quoted(entry)
        if unclaimed.get(cards):
            order.append(unclaimed[cards].pop())
        else:
            extra.append(cards)
    missing = sorted(index for indexes in unclaimed.values() for index in indexes)

    faults = [_order_fault(deal, part, np.array(order, np.int64))]
    if missing:
        hands = [cite(deal, index) for index in missing[:_MOST_HANDS_NAMED]]
        faults.append(_listed("Missing from your ranking", hands, len(missing)))
    if extra:
        hands = [CitedHand(None, cards) for cards in extra[:_MOST_HANDS_NAMED]]
        faults.append(_listed("Not in the input, or listed too often", hands, len(extra)))
    if found := [fault for fault in faults if fault]:
        cited = [hand for fault in found for hand in fault.hands]
        return Misordering(cited, " ".join(fault.message for fault in found))
    return None


def _entries(content: str | bytes, known: Container[str]) -> list[str]:
    """The hands in whatever a program printed: one to a line, or a whole list on one line."""
    lines = [line for _, line in content_lines(decode(as_bytes(content))) if HAND.search(line)]
    if len(lines) == 1:
        words = map(str.upper, _HAND_AMONG_OTHER_TEXT.findall(lines[0]))
        return [word for word in words if word in known or not word.isdigit()]
    return [hand for line in lines if (hand := _hand_in(line, known))]


def _hand_in(text: str, known: Container[str]) -> str | None:
    # A number printed beside the hand, such as its winnings, may look like one too.
    words = [word.upper() for word in _HAND_AMONG_OTHER_TEXT.findall(text)]
    return max(words, key=lambda word: (not word.isdigit(), word in known), default=None)


def _order_fault(deal: Deal, part: int, order: Integers) -> Misordering | None:
    rules, other_part = PARTS[part], 3 - part
    pair = first_pair_out_of_order(deal, rules, order)
    if not pair:
        return None
    if not first_pair_out_of_order(deal, rules, order[::-1]):
        finding = "The order is right but reversed. The weakest hand comes first, with rank 1:"
    elif not first_pair_out_of_order(deal, PARTS[other_part], order):
        finding = f"This is the right order for part {other_part}. In part {part},"
    else:
        finding = f"Your ranking puts {pair[0].cards} below {pair[1].cards}, but"
    return Misordering(pair, f"{finding} {why_it_wins(rules, *pair)}")


def _listed(heading: str, hands: list[CitedHand], count: int) -> Misordering:
    more = f" and {count - len(hands):,} more" if count > len(hands) else ""
    return Misordering(hands, f"{heading}: {', '.join(map(str, hands))}{more}.")
