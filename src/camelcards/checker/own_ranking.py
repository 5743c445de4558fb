"""Find the first fault in the order that a user's program sorted the hands into."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from camelcards.checker.citing import (
    MOST_HANDS_NAMED,
    cite,
    first_few,
    in_a_row,
    why_it_wins,
)
from camelcards.checker.findings import CitedHand, Misordering
from camelcards.checker.printouts import Reading, paid, read_rankings
from camelcards.checker.printouts.trends import is_in_order, plainly_falls
from camelcards.checker.printouts.words import Unreadable
from camelcards.scoring.parsed_input import Deal, Integers, decode_hands
from camelcards.scoring.parser.decoding import decode
from camelcards.scoring.parser.errors import InvalidInput, quoted
from camelcards.scoring.parser.values import HAND
from camelcards.scoring.ranking import rank, strength_table
from camelcards.scoring.rules import PARTS

_PRINT_THEM_PLAINLY = (
    "Print all the hands once, after sorting: one to a line, weakest first, with their cards as"
    " the input has them."
)
_GIVE_THE_TOTAL = " If you did, give your program's total too."
_INPUT_LINE = re.compile(rf"{HAND.pattern} [0-9]+")


@dataclass(frozen=True)
class Judgement:
    """If a ranking is `unreadable` there is no reading, and `fault` cites no hand."""

    reading: Reading | None
    fault: Misordering | None
    unreadable: str | None = None


def judge(
    deal: Deal, part: int, ranking: Sequence[str] | str | bytes, total: int | None
) -> Judgement:
    try:
        if isinstance(ranking, str | bytes):
            text = ranking if isinstance(ranking, str) else decode(ranking)
            return _judge_printout(deal, part, text, total)
        return _judge_list(deal, part, ranking, total) or _judge_printout(
            deal, part, "\n".join(ranking), total
        )
    except (InvalidInput, Unreadable) as cause:
        reason = f"{cause} {_PRINT_THEM_PLAINLY}" + _GIVE_THE_TOTAL * (total is None)
        return Judgement(None, Misordering([], reason), reason)


def _judge_printout(deal: Deal, part: int, text: str, total: int | None) -> Judgement:
    readings = read_rankings(text, deal, part, total)
    reading, fault = readings[-1], _order_fault(deal, part, [each.order for each in readings])
    if fault and total == rank(deal, PARTS[part]).total != paid(deal, reading.order):
        raise Unreadable("Its hands do not add up to your total, so it is not the order you paid.")
    return Judgement(reading, fault or _one_hand_too_many(deal, text))


def _one_hand_too_many(deal: Deal, text: str) -> Misordering | None:
    """Certain only in a bare list, of which one line is a hand and a bid that were never dealt."""
    lines = text.strip().upper().split("\n", len(deal) + 1)
    if len(lines) != len(deal) + 1:
        return None
    dealt = set(decode_hands(deal.codes).astype(str).tolist())
    strays = [line.strip() for line in lines if line[:5] not in dealt]
    if len(strays) == 1 and _INPUT_LINE.fullmatch(strays[0]):
        return _not_dealt([strays[0][:5]])
    return None


def _judge_list(
    deal: Deal, part: int, entries: Sequence[str], total: int | None
) -> Judgement | None:
    """A list of bare hands is taken at its word. None if it is really a printout, or a part."""
    unclaimed = defaultdict(list)
    for index, dealt in reversed(list(enumerate(decode_hands(deal.codes).astype(str).tolist()))):
        unclaimed[dealt].append(index)
    listed: list[int] = []
    extra: list[str] = []
    for entry in entries:
        cards = entry.strip().upper()
        if unclaimed.get(cards):
            listed.append(unclaimed[cards].pop())
        elif len(extra) == MOST_HANDS_NAMED or not (HAND.fullmatch(cards) or len(cards) == 1):
            return None
        else:
            extra.append(cards if HAND.fullmatch(cards) else quoted(entry))
    missing = np.setdiff1d(np.arange(len(deal)), listed)
    if len(missing) > min(MOST_HANDS_NAMED, len(deal) // 4):
        return None

    order = np.array(listed, np.int64)
    falls = plainly_falls(deal.codes[order], part)
    order = order[::-1] if falls else order
    faults = [_order_fault(deal, part, [order])]
    if falls and not faults[0] and paid(deal, order) != total:
        reversal = "The order is right but reversed. The weakest hand comes first, with rank 1."
        faults.append(Misordering([], reversal))
    if len(missing):
        hands, names = first_few(deal, missing)
        faults.append(Misordering(hands, f"Missing from your ranking: {names}."))
    if extra:
        faults.append(_not_dealt(extra))
    reading = Reading(order, "strongest first" if falls else "weakest first", falls)
    found = [fault for fault in faults if fault]
    cited = [hand for fault in found for hand in fault.hands]
    message = " ".join(fault.message for fault in found)
    return Judgement(reading, Misordering(cited, message) if found else None)


def _order_fault(deal: Deal, part: int, orders: list[Integers]) -> Misordering | None:
    """Of several lists that may be the ranking, only a fault that they all share is certain."""
    order, rules = orders[-1], PARTS[part]
    falls = np.flatnonzero(np.diff(strength_table(rules)[deal.codes[order]]) < 0)
    if not len(falls):
        return None
    for other in orders[:-1]:
        places = other.argsort()
        falls = falls[places[order[falls]] < places[order[falls + 1]]]
    if not len(falls):
        raise Unreadable("It has several sorted lists that differ, and any could be the ranking.")
    pair = [cite(deal, index) for index in order[falls[0] : falls[0] + 2]]
    if is_in_order(deal.codes[order], 3 - part):
        finding = f"This is the right order for part {3 - part}. In part {part},"
    else:
        finding = f"Your ranking puts {pair[0].cards} below {pair[1].cards}, but"
    return Misordering(pair, f"{finding} {why_it_wins(rules, *pair)}")


def _not_dealt(extra: list[str]) -> Misordering:
    hands = [CitedHand(None, cards) for cards in extra]
    return Misordering(hands, f"Not in the input, or listed too often: {in_a_row(hands)}.")
