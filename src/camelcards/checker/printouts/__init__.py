"""Read a program's ranking out of whatever it printed, or say why that cannot be certain.

No format is known here. `runs` finds the lists that cover the input once, `layouts` the orders
that each may stand for, and `trends` which of those are sorted. This module picks among them.
"""

import re
from dataclasses import dataclass

import numpy as np

from camelcards.checker.citing import cite, first_few
from camelcards.checker.printouts.layouts import (
    Order,
    indexes_of,
    listed_by_something_else,
    orders_in,
)
from camelcards.checker.printouts.runs import find_runs
from camelcards.checker.printouts.sightings import Sightings, sightings_by_spelling
from camelcards.checker.printouts.trends import (
    ENOUGH_TO_TELL,
    best_trend,
    is_in_order,
    plainly_falls,
    trend,
)
from camelcards.checker.printouts.words import Printout, Unreadable
from camelcards.scoring.parsed_input import Deal, Integers

# A list that fits this much worse than the best is a stage of the sort.
_HALF_SORTED = 0.2
_NAME_OF_PART = {1: re.compile(r"PART[ _]?(1|ONE)\b"), 2: re.compile(r"PART[ _]?(2|TWO)\b")}


@dataclass(frozen=True)
class Reading:
    """A ranking as indexes into the deal, weakest first, and how it was read, in words."""

    order: Integers
    how: str
    strongest_first: bool


def paid(deal: Deal, order: Integers) -> int:
    return int(deal.bids[order] @ np.arange(1, len(order) + 1))


def read_rankings(text: str, deal: Deal, part: int, total: int | None) -> list[Reading]:
    """Each list that may be the program's ranking for this part. Raises `Unreadable` for none."""
    printout = Printout(text)
    spellings = list(sightings_by_spelling(printout, deal))
    runs = find_runs(printout, spellings, deal)
    if not runs:
        raise Unreadable(_why_no_list(spellings, deal))
    readings = _sorted_ones(printout, runs, deal, part, total)

    ours = _for_this_part(readings, deal, part)
    if paying := [each for each in readings if paid(deal, each.order) == total]:
        # The other part's total, given by mistake, says nothing against this part's list.
        return _for_this_part(paying, deal, part) or ours or paying
    if not ours and _different(readings) == 1:
        _rule_out_the_other_part(printout, spellings[0], runs, part)
    rest = [each for each in readings if not _is_only_for(3 - part, deal.codes[each.order])]
    if len(deal) < ENOUGH_TO_TELL:
        # Unless the log says so, a list that fits the other part may be this one's, with a bug.
        is_right = any(is_in_order(deal.codes[each.order], part) for each in ours)
        has_both = is_right or _NAME_OF_PART[3 - part].search(printout.text)
        rivals = rest if rest and has_both else readings
        return [_beyond_chance(rivals, spellings[0], runs, deal, part)]
    return ours or rest or readings


def _sorted_ones(
    printout: Printout, runs: list[Sightings], deal: Deal, part: int, total: int | None
) -> list[Reading]:
    readings, doubts = [], []
    for number, run in enumerate(runs, 1):
        which = f"from list {number} of {len(runs)}" if len(runs) > 1 else ""
        for order in orders_in(printout, run, deal):
            try:
                readings.append(_oriented(order, deal, part, total, which))
            except Unreadable as doubt:
                doubts.append(doubt)
    if readings:
        return readings
    # An input that is already sorted leaves the program nothing to move.
    if is_in_order(runs[-1].codes, part):
        return [Reading(indexes_of(runs[-1].codes, deal), "weakest first", False)]
    raise doubts[-1]


def _oriented(order: Order, deal: Deal, part: int, total: int | None, which: str) -> Reading:
    """The trend gives the direction. Where it cannot, a total that the list pays does."""
    _, shape = best_trend(order.codes)
    either_way = {False: indexes_of(order.codes, deal), True: indexes_of(order.codes[::-1], deal)}
    paying = [falls for falls, indexes in either_way.items() if paid(deal, indexes) == total]
    falls = shape.falls
    is_plain = plainly_falls(order.codes, part) if falls else shape.fit >= 1 and not shape.is_torn
    if paying and (order.doubt or not is_plain):
        falls = paying[0]
    elif order.doubt:
        raise Unreadable(order.doubt)
    elif not shape.is_sorted:
        raise Unreadable("It lists every hand, but in no order of strength.")
    elif falls and shape.is_torn:
        raise Unreadable(
            "It runs partly from strong to weak and partly from weak to strong, so either end"
            " could be rank 1."
        )
    how = (which, order.layout, "strongest first" if falls else "weakest first")
    return Reading(either_way[falls], ", ".join(filter(None, how)), falls)


def _for_this_part(readings: list[Reading], deal: Deal, part: int) -> list[Reading]:
    fits = []
    for reading in readings:
        codes = deal.codes[reading.order]
        if is_in_order(codes, part):
            return [reading]
        if (fit := trend(codes, part).fit) >= trend(codes, 3 - part).fit:
            fits.append((fit, reading))
    best = max((fit for fit, _ in fits), default=0)
    return [reading for fit, reading in fits if fit >= best - _HALF_SORTED]


def _rule_out_the_other_part(
    printout: Printout, seen: Sightings, runs: list[Sightings], part: int
) -> None:
    """A lone list that fits the other part is a fault, unless this part's may be elsewhere."""
    elsewhere = np.ones(len(seen), bool)
    for run in runs:
        elsewhere &= (seen.first < run.first[0]) | (seen.first > run.last[-1])
    if _NAME_OF_PART[3 - part].search(printout.text) or 4 * elsewhere.sum() > len(runs[0]):
        raise Unreadable(f"Its only whole list of sorted hands seems to be for part {3 - part}.")


def _beyond_chance(
    readings: list[Reading], seen: Sightings, runs: list[Sightings], deal: Deal, part: int
) -> Reading:
    """A few hands soon cover the input by chance, and show no trend. Only a plain list will do."""
    reading = readings[-1]
    is_right = is_in_order(deal.codes[reading.order], part)
    mentions = np.count_nonzero(np.diff(seen.codes, prepend=-1))
    has_strays = mentions > sum(map(len, runs)) and not is_right

    def is_a_rival(codes: Integers) -> bool:
        is_unsorted = listed_by_something_else(codes, deal) and not is_in_order(codes, part)
        return not is_unsorted and not any(
            np.array_equal(each, deal.codes[reading.order]) or _is_only_for(3 - part, each)
            for each in (codes, codes[::-1])
        )

    if _different(readings) > 1 or has_strays or any(is_a_rival(run.codes) for run in runs):
        raise Unreadable("It names these few hands too often to tell which list is the ranking.")
    if reading.strongest_first and not plainly_falls(deal.codes[reading.order[::-1]], part):
        raise Unreadable("With so few hands, either end of its list could be rank 1.")
    return reading


def _is_only_for(part: int, codes: Integers) -> bool:
    return is_in_order(codes, part) and not is_in_order(codes, 3 - part)


def _different(readings: list[Reading]) -> int:
    return len({each.order.tobytes() for each in readings})


def _why_no_list(spellings: list[Sightings], deal: Deal) -> str:
    absent = min((np.flatnonzero(~np.isin(deal.codes, seen.codes)) for seen in spellings), key=len)
    if len(absent) == len(deal):
        return "It has no hands of this input."
    if len(absent) == 0:
        return "It names every hand, but has no list that holds each of them once."
    shown = f"It shows only {len(deal) - len(absent):,} of the input's {len(deal):,} hands."
    if all("J" in cite(deal, index).cards for index in absent[:50]) and len(absent) > 1:
        return f"{shown} Those with a J seem to be printed as something else."
    if 2 * len(absent) > len(deal):
        return shown
    _, names = first_few(deal, absent)
    return f"{shown} If that is your program's whole list, it loses or rewrites {names}."
