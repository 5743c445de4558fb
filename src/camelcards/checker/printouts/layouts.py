"""The orders that a list may stand for: as printed, down its columns, by group, or by its ranks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from camelcards.checker.printouts.sightings import Sightings
from camelcards.checker.printouts.trends import (
    ENOUGH_TO_TELL,
    best_trend,
    is_in_order,
    types_of,
    way_within,
)
from camelcards.checker.printouts.words import Printout
from camelcards.scoring.parsed_input import POSSIBLE_HANDS, Deal, Integers, decode_hands
from camelcards.scoring.ranking import strength_table
from camelcards.scoring.rules import HAND_TYPES, PARTS

_FARTHEST_RANK = 10
_MOST_LABELS = 20
# The least share of their hands that must be of the right type, for groups to be types.
_PURE = 0.75
_NEARBY = 3
_GROUPS_IN_ANY_ORDER = "It shows the hands in groups, and not in what order the groups are paid."
_HEADING_MARKS = "\n[]{}:=|"


@dataclass(frozen=True)
class Order:
    """Hands' codes, how they were laid out, and any doubt, which only a total can dispel."""

    codes: Integers
    layout: str = ""
    doubt: str | None = None


def orders_in(printout: Printout, run: Sightings, deal: Deal) -> Iterator[Order]:
    if doubt := listed_by_something_else(run.codes, deal):
        yield Order(run.codes, doubt=doubt)
    elif grouped := _by_group(printout, run, deal):
        yield grouped
        if grouped.layout:
            yield Order(run.codes, doubt=_GROUPS_IN_ANY_ORDER)
    else:
        yield _across_or_down(printout, run)
    for ranks in _rank_columns(printout, run, deal):
        codes = run.codes[ranks.argsort()]
        # Among a few hands, types or counts can pass for ranks.
        is_sorted = (
            _is_faultless(codes) if len(run) < ENOUGH_TO_TELL else best_trend(codes)[1].is_sorted
        )
        if is_sorted and not listed_by_something_else(codes, deal):
            yield Order(codes, "by the rank beside each hand")


def indexes_of(codes: Integers, deal: Deal) -> Integers:
    """Where in the deal each hand of a full list is. Equal hands keep the file's order."""
    indexes = np.empty_like(codes)
    indexes[codes.argsort(kind="stable")] = deal.codes.argsort(kind="stable")
    return indexes


def listed_by_something_else(codes: Integers, deal: Deal) -> str | None:
    listings = {"the input's own order": deal.codes}
    alphabetical = deal.codes[decode_hands(deal.codes).argsort()]
    # Where the types rise too, as in the five-hand example, it is a sort with ties in ASCII order.
    if len(deal) > 3 and all((np.diff(types_of(alphabetical, part)) < 0).any() for part in PARTS):
        listings["alphabetical order"] = alphabetical
    for name, listing in listings.items():
        if (codes == listing).all() or (len(deal) > 3 and (codes[::-1] == listing).all()):
            return f"It lists the hands in {name}, as if they had not been sorted yet."
    for rules in PARTS.values():
        steps = np.diff(strength_table(rules)[codes] % POSSIBLE_HANDS)
        if len(deal) >= ENOUGH_TO_TELL and ((steps >= 0).all() or (steps <= 0).all()):
            return "It lists the hands by their cards alone, as if not yet sorted by type."
    return None


def _across_or_down(printout: Printout, run: Sightings) -> Order:
    lines = printout.lines[run.first]
    columns = np.arange(len(run)) - lines.searchsorted(lines)
    down = run.codes[columns.argsort(kind="stable")]
    is_table = len(run) >= ENOUGH_TO_TELL and columns.any()
    if is_table and best_trend(down)[1].fit > best_trend(run.codes)[1].fit:
        return Order(down, "down each column")
    return Order(run.codes)


def _by_group(printout: Printout, run: Sightings, deal: Deal) -> Order | None:
    """A program that keeps a list for each type may print those lists in any order."""
    headings = _headings(printout, run)
    if len(run) < ENOUGH_TO_TELL:
        one_to_a_group = any(len(set(types_of(run.codes, part))) == len(run) for part in PARTS)
        has_labels = np.count_nonzero(~np.isin(printout.numbers, deal.bids)) > len(run)
        is_grouped = len(headings) or (one_to_a_group and has_labels)
        is_doubtful = is_grouped and not _is_faultless(run.codes)
        return Order(run.codes, doubt=_GROUPS_IN_ANY_ORDER) if is_doubtful else None
    if len(headings) < 2:
        return None
    part = max(PARTS, key=lambda part: _purity(np.split(run.codes, headings), part))
    levels = np.array([_commonest_type(group, part) for group in np.split(run.codes, headings)])
    # A break within a type is only a wrapped line, or a longer record.
    cuts = headings[np.diff(levels) != 0]
    groups, levels = np.split(run.codes, cuts), levels[np.diff(levels, prepend=-1) != 0]

    in_file = np.split(indexes_of(run.codes, deal), cuts)
    if len(run) > len(groups) and all((np.diff(group) > 0).all() for group in in_file):
        doubt = "It groups the hands by type, with each group still in the input's order."
        return Order(run.codes, doubt=doubt)
    way = way_within(groups, part)
    if (np.sign(np.diff(levels)) == way).all():
        return None
    is_one_for_each_type = len(set(levels)) == len(levels) and _purity(groups, part) >= _PURE
    # Hands that do not rise in each group may be the bug, and so may a misplaced type.
    if way != 1 or _nearly_rise(levels) or not is_one_for_each_type:
        return Order(run.codes, doubt=_GROUPS_IN_ANY_ORDER)
    codes = np.concatenate([groups[place] for place in levels.argsort()])
    # A right program that prints five of a kind first, or one whose only bug is to pay it first.
    is_doubtful = (np.diff(levels) < 0).all() and _is_faultless(codes)
    layout = "group by group, taking the types to be in their right order"
    return Order(codes, layout, _GROUPS_IN_ANY_ORDER if is_doubtful else None)


def _headings(printout: Printout, run: Sightings) -> Integers:
    """The hands that are set off from the one before in a way that few others are."""
    if len(run) == 1:
        return np.zeros(0, np.int64)
    is_heading = np.zeros(len(run) - 1, bool)
    for mark in _HEADING_MARKS:
        marks = printout.marks_between(run.first, mark)
        kinds, counts = np.unique(marks, return_counts=True)
        is_rare = np.isin(marks, kinds[counts <= len(HAND_TYPES) + 1])
        # Records that count their cards differ from type to type too, but a heading adds marks.
        nearby = sliding_window_view(np.pad(marks, _NEARBY, "edge"), 2 * _NEARBY + 1)
        is_heading |= is_rare & (marks > nearby.min(axis=1))
    return np.flatnonzero(is_heading) + 1


def _nearly_rise(levels: Integers) -> bool:
    """But for two that are swapped, or one that is moved."""
    swapped = np.count_nonzero(levels != np.sort(levels)) == 2
    return bool(swapped) or any(
        (np.diff(np.delete(levels, n)) > 0).all() for n in range(len(levels))
    )


def _is_faultless(codes: Integers) -> bool:
    return any(is_in_order(codes[::way], part) for part in PARTS for way in (1, -1))


def _commonest_type(codes: Integers, part: int) -> int:
    return int(np.bincount(types_of(codes, part)).argmax())


def _purity(groups: list[Integers], part: int) -> float:
    """The share of the hands that are of their group's commonest type."""
    alike = sum(int(np.bincount(types_of(group, part)).max()) for group in groups)
    return alike / sum(map(len, groups))


def _rank_columns(printout: Printout, run: Sightings, deal: Deal) -> Iterator[Integers]:
    """Numbers, one beside each hand, that take each rank once but do not just count the rows."""
    bids = deal.bids[indexes_of(run.codes, deal)]
    for column in _columns_beside(printout, run, deal):
        ranks = printout.numbers[column]
        if _are_ranks(ranks) and (ranks != bids).any():
            yield ranks


def _columns_beside(printout: Printout, run: Sightings, deal: Deal) -> Iterator[Integers]:
    """Words, one for each hand: those after the same label, or as far from their hands."""
    record = int(np.diff(run.first).max(initial=0)) + _FARTHEST_RANK
    near = np.arange(max(run.first[0] - record, 0), min(run.last[-1] + record, len(printout)))
    labels = printout.words.ids[near[:-1]]
    kinds, counts = np.unique(labels, return_counts=True)
    for label in kinds[counts == len(run)][:_MOST_LABELS]:
        column = near[1:][labels == label]
        if (column[1:] > run.first[:-1]).all() and (column[:-1] < run.first[1:]).all():
            yield column
    numbers = printout.numbers[near]
    # Counted in words, and in small numbers alone, since types' names differ in length.
    for places in (near, near[(numbers >= 0) & (numbers <= len(deal))]):
        if len(places) < len(deal):
            continue
        before, after = places.searchsorted(run.first), places.searchsorted(run.last, "right")
        for distance in range(_FARTHEST_RANK):
            for column in (before - 1 - distance, after + distance):
                if column[0] >= 0 and column[-1] < len(places):
                    yield places[column]


def _are_ranks(numbers: Integers) -> bool:
    lowest = numbers.min()
    if lowest not in (0, 1) or (np.sort(numbers) != lowest + np.arange(len(numbers))).any():
        return False
    return bool(np.count_nonzero(abs(np.diff(numbers)) != 1) > 1)
