"""Check a user's ranking: find the first pair out of order, and missing or extra hands."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from camelcards.checker.evidence import MAX_CITED_HANDS, cite, cite_first_few, explain_win
from camelcards.checker.findings import CitedHand, Misordering
from camelcards.checker.printouts import ParsedRanking, parse_rankings
from camelcards.checker.printouts.sortedness import clearly_descends, is_in_order
from camelcards.checker.printouts.tokenizer import Unreadable
from camelcards.scoring.parsed_input import IntArray, ParsedInput
from camelcards.scoring.parser.errors import InvalidInput, quoted
from camelcards.scoring.parser.fields import HAND_RE
from camelcards.scoring.parser.lines import plain_text
from camelcards.scoring.ranking import inversions_in, rank

_HOW_TO_PRINT = (
    "Print all the hands once, after sorting: one to a line, weakest first, with their cards as"
    " the input has them."
)
_GIVE_THE_TOTAL = " If you did, give your program's total too."


@dataclass(frozen=True)
class RankingCheck:
    """The verdict on a ranking. If it is `unreadable`, `misordered` cites no hand."""

    ranking: ParsedRanking | None
    misordered: Misordering | None
    unreadable: str | None = None


def check_ranking(
    parsed: ParsedInput, part: int, ranking: Sequence[str] | str | bytes | None, total: int | None
) -> RankingCheck:
    if ranking is None:
        return RankingCheck(None, None)
    try:
        if isinstance(ranking, str | bytes):
            text = ranking if isinstance(ranking, str) else plain_text(ranking)
            return _check_printout(parsed, part, text, total)
        checked = _check_list(parsed, part, ranking, total)
        return checked or _check_printout(parsed, part, "\n".join(ranking), total)
    except (InvalidInput, Unreadable) as cause:
        reason = f"{cause} {_HOW_TO_PRINT}" + _GIVE_THE_TOTAL * (total is None)
        return RankingCheck(None, Misordering([], reason), reason)


def _check_printout(parsed: ParsedInput, part: int, text: str, total: int | None) -> RankingCheck:
    candidates = parse_rankings(text, parsed, part, total)
    ranking = candidates[-1]
    fault = _misordered_pair(parsed, part, [each.order for each in candidates])
    if fault and total == rank(parsed, part).total != parsed.total(ranking.order):
        raise Unreadable("Its hands do not add up to your total, so it is not the order you paid.")
    return RankingCheck(ranking, fault)


def _check_list(
    parsed: ParsedInput, part: int, entries: Sequence[str], total: int | None
) -> RankingCheck | None:
    """Check a list of bare hands, or return None if it has other text or lacks too many."""
    unlisted = defaultdict(list)
    for index, cards in reversed(list(enumerate(parsed.cards()))):
        unlisted[cards].append(index)
    listed: list[int] = []
    extra: list[str] = []
    for entry in entries:
        cards = entry.strip().upper()
        if unlisted.get(cards):
            listed.append(unlisted[cards].pop())
        elif len(extra) == MAX_CITED_HANDS or not (HAND_RE.fullmatch(cards) or len(cards) == 1):
            return None
        else:
            extra.append(cards if HAND_RE.fullmatch(cards) else quoted(entry))
    missing = np.setdiff1d(np.arange(len(parsed)), listed)
    if len(missing) > min(MAX_CITED_HANDS, len(parsed) // 4):
        return None

    order = np.array(listed, np.int64)
    descending = clearly_descends(parsed.codes[order], part)
    order = order[::-1] if descending else order
    faults = [_misordered_pair(parsed, part, [order])]
    if descending and not faults[0] and parsed.total(order) != total:
        reversal = "The order is right but reversed. The weakest hand comes first, with rank 1."
        faults.append(Misordering([], reversal))
    if len(missing):
        hands, names = cite_first_few(parsed, missing)
        faults.append(Misordering(hands, f"Missing from your ranking: {names}."))
    if extra:
        message = f"Not in the input, or listed too often: {', '.join(extra)}."
        faults.append(Misordering([CitedHand(None, cards) for cards in extra], message))
    ranking = ParsedRanking(order, "strongest first" if descending else "weakest first", descending)
    found = [fault for fault in faults if fault]
    cited = [hand for fault in found for hand in fault.hands]
    message = " ".join(fault.message for fault in found)
    return RankingCheck(ranking, Misordering(cited, message) if found else None)


def _misordered_pair(parsed: ParsedInput, part: int, orders: list[IntArray]) -> Misordering | None:
    """Find the first misordered pair that all the orders share, since any may be the one."""
    order = orders[-1]
    inversions = inversions_in(parsed.codes[order], part)
    if not len(inversions):
        return None
    for other in orders[:-1]:
        positions = other.argsort()
        inversions = inversions[positions[order[inversions]] < positions[order[inversions + 1]]]
    if not len(inversions):
        raise Unreadable("It has several sorted lists that differ, and any could be the ranking.")
    pair = [cite(parsed, index) for index in order[inversions[0] : inversions[0] + 2]]
    if is_in_order(parsed.codes[order], 3 - part):
        finding = f"This is the right order for part {3 - part}. In part {part},"
    else:
        finding = f"Your ranking puts {pair[0].cards} below {pair[1].cards}, but"
    return Misordering(pair, f"{finding} {explain_win(part, *pair)}")
