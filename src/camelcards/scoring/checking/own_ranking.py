"""Find the first fault in the order that a user's program sorted the hands into."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from camelcards.scoring.checking.citing import cite, first_pair_out_of_order, why_it_wins
from camelcards.scoring.checking.findings import CitedHand, Misordering
from camelcards.scoring.checking.printouts import hand_in, hands_in
from camelcards.scoring.deal import Deal, Integers, spell
from camelcards.scoring.reading.refusals import InvalidInput, quoted
from camelcards.scoring.rules import PARTS

_MOST_HANDS_NAMED = 5
_PRINT_THEM_PLAINLY = "Print the hands one to a line, with their cards as the input has them."


def first_fault(deal: Deal, part: int, ranking: Sequence[str] | str | bytes) -> Misordering | None:
    unclaimed = defaultdict(list)
    for index, dealt in zip(reversed(range(len(deal))), spell(deal.codes)[::-1], strict=True):
        unclaimed[dealt.decode()].append(index)
    if isinstance(ranking, str | bytes):
        try:
            ranking = hands_in(ranking, Counter({k: len(v) for k, v in unclaimed.items()}))
        except InvalidInput as refusal:
            return Misordering([], f"The ranking cannot be read. {refusal}")
    if not ranking:
        return Misordering([], f"The ranking has no hands. {_PRINT_THEM_PLAINLY}")

    order, extra = [], []
    for entry in ranking:
        cards = entry if entry in unclaimed else hand_in(entry, unclaimed) or quoted(entry)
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
    if len(missing) > _MOST_HANDS_NAMED:
        faults.append(Misordering([], _PRINT_THEM_PLAINLY))
    if found := [fault for fault in faults if fault]:
        cited = [hand for fault in found for hand in fault.hands]
        return Misordering(cited, " ".join(fault.message for fault in found))
    return None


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
