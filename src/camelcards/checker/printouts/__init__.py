"""Extract a program's ranking from its output (a *printout*), or say why that is uncertain.

No output format is built in. `tokenizer` finds the input's hands in the text, `list_finder` the
lists that hold each hand once, and `layouts` the orders that a list may mean. `sortedness` measures
which of those are sorted, and this module picks one.
"""

import re
from dataclasses import dataclass

import numpy as np

from camelcards.checker.evidence import cite, cite_first_few
from camelcards.checker.printouts import sortedness
from camelcards.checker.printouts.layouts import Ordering, indexes_of, orderings_of, unsorted_reason
from camelcards.checker.printouts.list_finder import find_lists
from camelcards.checker.printouts.sortedness import clearly_descends, is_in_order, measure_trend
from camelcards.checker.printouts.tokenizer import HandMatches, Printout, Unreadable, find_matches
from camelcards.scoring.parsed_input import IntArray, ParsedInput

# A list whose fit is this far below the best is taken for an intermediate stage of the sort.
_MAX_FIT_GAP = 0.2
_NAME_OF_PART = {1: re.compile(r"PART[ _]?(1|ONE)\b"), 2: re.compile(r"PART[ _]?(2|TWO)\b")}


@dataclass(frozen=True)
class ParsedRanking:
    """A ranking as indexes into the input, weakest first, and a description of how it was read."""

    order: IntArray
    description: str
    strongest_first: bool


def parse_rankings(
    text: str, parsed: ParsedInput, part: int, total: int | None
) -> list[ParsedRanking]:
    """Return the lists that may be the ranking for this part. Raises `Unreadable` if none is."""
    printout = Printout(text)
    spellings = list(find_matches(printout, parsed))
    lists = find_lists(printout, spellings, parsed)
    if not lists:
        raise Unreadable(_why_no_list(spellings, parsed))
    rankings = _sorted_rankings(printout, lists, parsed, part, total)

    for_part = _for_this_part(rankings, parsed, part)
    if with_total := [each for each in rankings if parsed.total(each.order) == total]:
        # If the user gave the other part's total by mistake, still prefer this part's list.
        return _for_this_part(with_total, parsed, part) or for_part or with_total
    if not for_part and _count_distinct(rankings) == 1:
        _reject_other_part(printout, spellings[0], lists, part)
    rest = [each for each in rankings if not _is_only_for(3 - part, parsed.codes[each.order])]
    if len(parsed) < sortedness.MIN_HANDS_FOR_TREND:
        # Unless the output has both parts, a list that fits the other part may be this part's list,
        # sorted with a bug.
        is_right = any(is_in_order(parsed.codes[each.order], part) for each in for_part)
        has_both = is_right or _NAME_OF_PART[3 - part].search(printout.text)
        candidates = rest if rest and has_both else rankings
        return [_pick_short_list(candidates, spellings[0], lists, parsed, part)]
    return for_part or rest or rankings


def _sorted_rankings(
    printout: Printout, lists: list[HandMatches], parsed: ParsedInput, part: int, total: int | None
) -> list[ParsedRanking]:
    rankings, doubts = [], []
    for number, listing in enumerate(lists, 1):
        which = f"from list {number} of {len(lists)}" if len(lists) > 1 else ""
        for order in orderings_of(printout, listing, parsed):
            try:
                rankings.append(_orient(order, parsed, part, total, which))
            except Unreadable as doubt:
                doubts.append(doubt)
    if rankings:
        return rankings
    # A list in the input's own order is the ranking if the input was already sorted.
    if is_in_order(lists[-1].codes, part):
        return [ParsedRanking(indexes_of(lists[-1].codes, parsed), "weakest first", False)]
    raise doubts[-1]


def _orient(
    order: Ordering, parsed: ParsedInput, part: int, total: int | None, which: str
) -> ParsedRanking:
    """Turn a list weakest first, by its trend or, if that is unclear, by the user's total."""
    _, trend = sortedness.best_trend(order.codes)
    orders = [indexes_of(order.codes[::step], parsed) for step in (1, -1)]
    totals = [parsed.total(each) for each in orders]
    descending = trend.is_descending
    is_clear = trend.fit >= 1 and not trend.is_conflicting
    if descending:
        is_clear = clearly_descends(order.codes, part)
    if total in totals and (order.doubt or not is_clear):
        descending = totals[0] != total
    elif order.doubt:
        raise Unreadable(order.doubt)
    elif not trend.is_sorted:
        raise Unreadable("It lists every hand, but in no order of strength.")
    elif descending and trend.is_conflicting:
        raise Unreadable(
            "It runs partly from strong to weak and partly from weak to strong, so either end"
            " could be rank 1."
        )
    description = (which, order.layout, "strongest first" if descending else "weakest first")
    return ParsedRanking(orders[descending], ", ".join(filter(None, description)), descending)


def _for_this_part(
    rankings: list[ParsedRanking], parsed: ParsedInput, part: int
) -> list[ParsedRanking]:
    fits = []
    for ranking in rankings:
        codes = parsed.codes[ranking.order]
        if is_in_order(codes, part):
            return [ranking]
        if (fit := measure_trend(codes, part).fit) >= measure_trend(codes, 3 - part).fit:
            fits.append((fit, ranking))
    best = max((fit for fit, _ in fits), default=0)
    return [ranking for fit, ranking in fits if fit >= best - _MAX_FIT_GAP]


def _reject_other_part(
    printout: Printout, matches: HandMatches, lists: list[HandMatches], part: int
) -> None:
    """Raise if the only list fits the other part, and this part's may be elsewhere in the text."""
    elsewhere = np.ones(len(matches), bool)
    for listing in lists:
        elsewhere &= (matches.first < listing.first[0]) | (matches.first > listing.last[-1])
    if _NAME_OF_PART[3 - part].search(printout.text) or 4 * elsewhere.sum() > len(lists[0]):
        raise Unreadable(f"Its only whole list of sorted hands seems to be for part {3 - part}.")


def _pick_short_list(
    rankings: list[ParsedRanking],
    matches: HandMatches,
    lists: list[HandMatches],
    parsed: ParsedInput,
    part: int,
) -> ParsedRanking:
    """Accept only an unambiguous list, since a few hands form lists by chance and show no trend."""
    ranking = rankings[-1]
    is_right = is_in_order(parsed.codes[ranking.order], part)
    mentions = np.count_nonzero(np.diff(matches.codes, prepend=-1))
    has_strays = mentions > sum(map(len, lists)) and not is_right

    def is_alternative(codes: IntArray) -> bool:
        is_unsorted = unsorted_reason(codes, parsed) and not is_in_order(codes, part)
        return not is_unsorted and not any(
            np.array_equal(each, parsed.codes[ranking.order]) or _is_only_for(3 - part, each)
            for each in (codes, codes[::-1])
        )

    has_alternative = any(is_alternative(listing.codes) for listing in lists)
    if _count_distinct(rankings) > 1 or has_strays or has_alternative:
        raise Unreadable("It names these few hands too often to tell which list is the ranking.")
    if ranking.strongest_first and not clearly_descends(parsed.codes[ranking.order[::-1]], part):
        raise Unreadable("With so few hands, either end of its list could be rank 1.")
    return ranking


def _is_only_for(part: int, codes: IntArray) -> bool:
    return is_in_order(codes, part) and not is_in_order(codes, 3 - part)


def _count_distinct(rankings: list[ParsedRanking]) -> int:
    return len({each.order.tobytes() for each in rankings})


def _why_no_list(spellings: list[HandMatches], parsed: ParsedInput) -> str:
    absent = min((np.flatnonzero(~np.isin(parsed.codes, m.codes)) for m in spellings), key=len)
    if len(absent) == len(parsed):
        return "It has no hands of this input."
    if len(absent) == 0:
        return "It names every hand, but has no list that holds each of them once."
    shown = f"It shows only {len(parsed) - len(absent):,} of the input's {len(parsed):,} hands."
    if all("J" in cite(parsed, index).cards for index in absent[:50]) and len(absent) > 1:
        return f"{shown} Those with a J seem to be printed as something else."
    if 2 * len(absent) > len(parsed):
        return shown
    _, names = cite_first_few(parsed, absent)
    return f"{shown} If that is your program's whole list, it loses or rewrites {names}."
