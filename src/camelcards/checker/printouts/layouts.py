"""The orders that a printed list may mean: as printed, by column, by group, or by rank."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from camelcards.checker.printouts import sortedness
from camelcards.checker.printouts.sortedness import MIN_HANDS_FOR_TREND, best_trend, is_in_order
from camelcards.checker.printouts.tokenizer import HandMatches, Printout
from camelcards.scoring.parsed_input import POSSIBLE_HANDS, IntArray, ParsedInput, decode_hands
from camelcards.scoring.ranking import strengths_of, types_of
from camelcards.scoring.rules import HAND_TYPES, PARTS

_MAX_RANK_OFFSET = 10
_MAX_LABELS = 20
# Groups count as types only if at least this share of hands have their group's commonest type.
_MIN_PURITY = 0.75
_WINDOW = 3
_GROUPS_IN_ANY_ORDER = "It shows the hands in groups, and not in what order the groups are paid."
_HEADING_MARKS = "\n[]{}:=|"


@dataclass(frozen=True)
class Ordering:
    """Hands' codes and their layout. An order with a `doubt` is used only if it gives the total."""

    codes: IntArray
    layout: str = ""
    doubt: str | None = None


def orderings_of(printout: Printout, found: HandMatches, parsed: ParsedInput) -> Iterator[Ordering]:
    if doubt := unsorted_reason(found.codes, parsed):
        yield Ordering(found.codes, doubt=doubt)
    elif grouped := _by_group(printout, found, parsed):
        yield grouped
        if grouped.layout:
            yield Ordering(found.codes, doubt=_GROUPS_IN_ANY_ORDER)
    else:
        yield _rows_or_columns(printout, found)
    for ranks in _rank_columns(printout, found, parsed):
        codes = found.codes[ranks.argsort()]
        # With few hands, a column of types or counts can look like ranks.
        is_short = len(found) < MIN_HANDS_FOR_TREND
        is_sorted = _is_exactly_sorted(codes) if is_short else best_trend(codes)[1].is_sorted
        if is_sorted and not unsorted_reason(codes, parsed):
            yield Ordering(codes, "by the rank beside each hand")


def indexes_of(codes: IntArray, parsed: ParsedInput) -> IntArray:
    """Return the input index of each hand of a complete list. Equal hands keep the file's order."""
    indexes = np.empty_like(codes)
    indexes[codes.argsort(kind="stable")] = parsed.codes.argsort(kind="stable")
    return indexes


def unsorted_reason(codes: IntArray, parsed: ParsedInput) -> str | None:
    unsorted_orders = {"the input's own order": parsed.codes}
    alphabetical = parsed.codes[decode_hands(parsed.codes).argsort()]
    # If the types rise too, as in the five-hand example, it may be a sort with ties in ASCII order.
    if len(parsed) > 3 and all((np.diff(types_of(alphabetical, part)) < 0).any() for part in PARTS):
        unsorted_orders["alphabetical order"] = alphabetical
    for name, unsorted in unsorted_orders.items():
        if (codes == unsorted).all() or (len(parsed) > 3 and (codes[::-1] == unsorted).all()):
            return f"It lists the hands in {name}, as if they had not been sorted yet."
    for part in PARTS:
        steps = np.diff(strengths_of(codes, part) % POSSIBLE_HANDS)
        if len(parsed) >= MIN_HANDS_FOR_TREND and ((steps >= 0).all() or (steps <= 0).all()):
            return "It lists the hands by their cards alone, as if not yet sorted by type."
    return None


def _rows_or_columns(printout: Printout, found: HandMatches) -> Ordering:
    lines = printout.lines[found.first]
    columns = np.arange(len(found)) - lines.searchsorted(lines)
    down = found.codes[columns.argsort(kind="stable")]
    is_table = len(found) >= MIN_HANDS_FOR_TREND and columns.any()
    if is_table and best_trend(down)[1].fit > best_trend(found.codes)[1].fit:
        return Ordering(down, "down each column")
    return Ordering(found.codes)


def _by_group(printout: Printout, found: HandMatches, parsed: ParsedInput) -> Ordering | None:
    """Return the order of a list printed in groups by type, which may come in any order."""
    headings = _headings(printout, found)
    if len(found) < MIN_HANDS_FOR_TREND:
        one_to_a_group = any(len(set(types_of(found.codes, part))) == len(found) for part in PARTS)
        has_labels = np.count_nonzero(~np.isin(printout.numbers, parsed.bids)) > len(found)
        is_grouped = len(headings) or (one_to_a_group and has_labels)
        is_doubtful = is_grouped and not _is_exactly_sorted(found.codes)
        return Ordering(found.codes, doubt=_GROUPS_IN_ANY_ORDER) if is_doubtful else None
    if len(headings) < 2:
        return None
    part = max(PARTS, key=lambda part: _purity(np.split(found.codes, headings), part))
    levels = np.array([_commonest_type(group, part) for group in np.split(found.codes, headings)])
    # A break between hands of one type is a wrapped line or a longer record, not a heading.
    cuts = headings[np.diff(levels) != 0]
    groups, levels = np.split(found.codes, cuts), levels[np.diff(levels, prepend=-1) != 0]

    in_file = np.split(indexes_of(found.codes, parsed), cuts)
    if len(found) > len(groups) and all((np.diff(group) > 0).all() for group in in_file):
        doubt = "It groups the hands by type, with each group still in the input's order."
        return Ordering(found.codes, doubt=doubt)
    direction = sortedness.direction_within(groups, part)
    if (np.sign(np.diff(levels)) == direction).all():
        return None
    is_one_for_each_type = len(set(levels)) == len(levels) and _purity(groups, part) >= _MIN_PURITY
    # Unsorted groups, or one misplaced type, may be the bug itself, so do not reorder them.
    if direction != 1 or _is_nearly_ascending(levels) or not is_one_for_each_type:
        return Ordering(found.codes, doubt=_GROUPS_IN_ANY_ORDER)
    codes = np.concatenate([groups[index] for index in levels.argsort()])
    # Groups from five of a kind down may come from a right program or one with reversed types.
    is_doubtful = (np.diff(levels) < 0).all() and _is_exactly_sorted(codes)
    layout = "group by group, taking the types to be in their right order"
    return Ordering(codes, layout, _GROUPS_IN_ANY_ORDER if is_doubtful else None)


def _headings(printout: Printout, found: HandMatches) -> IntArray:
    """Find the hands that follow unusual punctuation, which suggests a group's heading."""
    if len(found) == 1:
        return np.zeros(0, np.int64)
    is_heading = np.zeros(len(found) - 1, bool)
    for mark in _HEADING_MARKS:
        marks = printout.punctuation_between(found.first, mark)
        kinds, counts = np.unique(marks, return_counts=True)
        is_rare = np.isin(marks, kinds[counts <= len(HAND_TYPES) + 1])
        # Records that list card counts also vary by type, but a heading has more punctuation than
        # its neighbours.
        nearby = sliding_window_view(np.pad(marks, _WINDOW, "edge"), 2 * _WINDOW + 1)
        is_heading |= is_rare & (marks > nearby.min(axis=1))
    return np.flatnonzero(is_heading) + 1


def _is_nearly_ascending(levels: IntArray) -> bool:
    """Say whether the levels ascend except for one swapped pair or one moved element."""
    swapped = np.count_nonzero(levels != np.sort(levels)) == 2
    moved = any((np.diff(np.delete(levels, n)) > 0).all() for n in range(len(levels)))
    return bool(swapped) or moved


def _is_exactly_sorted(codes: IntArray) -> bool:
    return any(is_in_order(codes[::direction], part) for part in PARTS for direction in (1, -1))


def _commonest_type(codes: IntArray, part: int) -> int:
    return int(np.bincount(types_of(codes, part)).argmax())


def _purity(groups: list[IntArray], part: int) -> float:
    """Return the share of the hands that are of their group's commonest type."""
    alike = sum(int(np.bincount(types_of(group, part)).max()) for group in groups)
    return alike / sum(map(len, groups))


def _rank_columns(
    printout: Printout, found: HandMatches, parsed: ParsedInput
) -> Iterator[IntArray]:
    """Find the columns of numbers that hold each rank once, and are not row numbers."""
    bids = parsed.bids[indexes_of(found.codes, parsed)]
    for column in _columns_beside(printout, found, parsed):
        ranks = printout.numbers[column]
        if _are_ranks(ranks) and (ranks != bids).any():
            yield ranks


def _columns_beside(
    printout: Printout, found: HandMatches, parsed: ParsedInput
) -> Iterator[IntArray]:
    """Find columns of one word a hand: after the same label, or at one offset from the hands."""
    record = int(np.diff(found.first).max(initial=0)) + _MAX_RANK_OFFSET
    near = np.arange(max(found.first[0] - record, 0), min(found.last[-1] + record, len(printout)))
    labels = printout.words.ids[near[:-1]]
    kinds, counts = np.unique(labels, return_counts=True)
    for label in kinds[counts == len(found)][:_MAX_LABELS]:
        column = near[1:][labels == label]
        if (column[1:] > found.first[:-1]).all() and (column[:-1] < found.first[1:]).all():
            yield column
    numbers = printout.numbers[near]
    # Offsets count all words, then only small numbers, since types' names vary in word count.
    for positions in (near, near[(numbers >= 0) & (numbers <= len(parsed))]):
        if len(positions) < len(parsed):
            continue
        before = positions.searchsorted(found.first)
        after = positions.searchsorted(found.last, "right")
        for distance in range(_MAX_RANK_OFFSET):
            for column in (before - 1 - distance, after + distance):
                if column[0] >= 0 and column[-1] < len(positions):
                    yield positions[column]


def _are_ranks(numbers: IntArray) -> bool:
    lowest = numbers.min()
    if lowest not in (0, 1) or (np.sort(numbers) != lowest + np.arange(len(numbers))).any():
        return False
    return bool(np.count_nonzero(abs(np.diff(numbers)) != 1) > 1)
