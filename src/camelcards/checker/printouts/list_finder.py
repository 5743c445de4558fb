"""Find the lists in a printout: sequences of matches that hold each input hand exactly once.

Winnings, sort keys and played-as hands can all look like hands of the input. But a program prints
every item of a list alike, so matches are grouped into *columns* by their context, in many ways. A
wrong grouping is harmless, since its columns almost never hold each hand exactly once.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from camelcards.checker.printouts.sortedness import MIN_HANDS_FOR_TREND, best_trend
from camelcards.checker.printouts.tokenizer import (
    HandMatches,
    Printout,
    Unreadable,
    card_of_each_word,
)
from camelcards.scoring.parsed_input import IntArray, ParsedInput
from camelcards.scoring.ranking import types_of
from camelcards.scoring.rules import HAND_SIZE

MAX_LISTS = 500
MAX_EXTRA_MATCHES = 200_000

_MAX_CANDIDATES = 2 * MAX_LISTS
_PUNCTUATION = "\n[]{}()<>:=|,;"


@dataclass(frozen=True)
class _Candidate:
    """A possible list. It is `ragged` if its column does not divide into whole lists."""

    ragged: bool
    unevenness: int
    matches: HandMatches
    indexes: IntArray

    @property
    def irregularity(self) -> tuple[bool, bool, int]:
        # Alternate hands of a list printed twice can also form a list, so skipping is penalised.
        skips = self.indexes[-1] - self.indexes[0] >= len(self.indexes)
        return self.ragged, skips, self.unevenness


def find_lists(
    printout: Printout, spellings: Sequence[HandMatches], parsed: ParsedInput
) -> list[HandMatches]:
    """Find the lists, in the order printed. Where candidates overlap, the most regular wins."""
    candidates: list[_Candidate] = []
    for matches in spellings:
        if not np.isin(parsed.codes, matches.codes).all():
            continue
        if len(matches) - len(parsed) > MAX_EXTRA_MATCHES:
            raise Unreadable(f"It repeats hands more than {MAX_EXTRA_MATCHES:,} times.")
        marks = np.append(0, printout.punctuation_between(matches.first, _PUNCTUATION).cumsum())
        for chosen, columns in _groupings(printout, matches, parsed):
            candidates += _find_candidates(matches, marks, chosen, columns, parsed)

    lists, taken = [], np.zeros(len(printout), bool)
    for candidate in sorted(candidates, key=lambda candidate: candidate.irregularity):
        words = candidate.matches.first[candidate.indexes]
        if not (taken[words[[0, -1]]].any() or taken[words].any()):
            taken[words] = True
            lists.append(candidate)
        if len(lists) > MAX_LISTS:
            raise Unreadable(f"It lists the hands more than {MAX_LISTS} times.")
    if any(_may_be_shifted(candidate, taken) for candidate in lists):
        raise Unreadable("Other mentions of the hands hide where its list begins and ends.")
    return sorted((each.matches[each.indexes] for each in lists), key=lambda each: each.first[0])


def _may_be_shifted(candidate: _Candidate, taken: NDArray[np.bool_]) -> bool:
    """Say whether the list may start or end at a stray mention, such as "best: AAAAA" before it.

    Such a list jumps from one end of the order to the other, and the few hands on one side of the
    jump appear again just past its far end.
    """
    matches, indexes = candidate.matches, candidate.indexes
    if len(indexes) < MIN_HANDS_FOR_TREND:
        return False
    codes = matches.codes[indexes]
    part, trend = best_trend(codes)
    types = types_of(codes, part)
    jumps = abs(np.diff(types))
    cut = int(jumps.argmax()) + 1
    if not trend.is_sorted or jumps.max() <= abs(types[0] - types[-1]) + 1:
        return False
    free = np.flatnonzero(~taken[matches.first])
    if 2 * cut < len(indexes):
        few, beyond = codes[:cut], free[free > indexes[-1]]
    else:
        few, beyond = codes[cut:], free[free < indexes[0]][::-1]
    return bool(np.isin(few, matches.codes[beyond[: 3 * len(few) + 2]]).all())


def _find_candidates(
    matches: HandMatches, marks: IntArray, chosen: IntArray, columns: IntArray, parsed: ParsedInput
) -> Iterator[_Candidate]:
    by_column = columns.argsort(kind="stable")
    chosen, columns, size = chosen[by_column], columns[by_column], len(parsed)
    sums = np.append(np.uint64(0), _hashed(matches.codes[chosen]).cumsum())
    starts = np.flatnonzero(sums[size:] - sums[:-size] == _hashed(parsed.codes).sum())
    starts = starts[columns[starts] == columns[starts + size - 1]]

    top, end = columns.searchsorted(columns[starts]), columns.searchsorted(columns[starts], "right")
    ragged = ((starts - top) % size > 0) | ((end - top) % size > 0)
    changes = np.pad((np.diff(marks[chosen], 2) != 0).cumsum(), (1, 2))
    unevenness = changes[starts + max(size - 2, 0)] - changes[starts]
    for best in np.lexsort((unevenness, ragged))[:_MAX_CANDIDATES]:
        yield _Candidate(ragged[best], unevenness[best], matches, chosen[starts[best] :][:size])


def _hashed(codes: IntArray) -> NDArray[np.uint64]:
    """Hash with SplitMix64, so that equal sums almost surely mean the same set of hands."""
    bits: NDArray[np.uint64] = (codes + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def _groupings(
    printout: Printout, matches: HandMatches, parsed: ParsedInput
) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield each grouping of the matches: the indexes of a subset, and a column for each."""
    everything = np.arange(len(matches))
    if len(matches) == len(parsed):
        yield everything, np.zeros_like(everything)
        return
    groupings = list(_columns(printout, matches))
    # Drop immediate repeats: a hand with no joker equals its played-as hand, and "a < b" is
    # followed by "b < c".
    unrepeated = np.flatnonzero(np.diff(matches.codes, prepend=-1))
    # Drop all-digit matches, which may be numbers, unless punctuated like the hands with letters.
    context = _pair_key(*_marks_around(printout, matches, 1))
    lettered = printout.numbers[matches.first] < 0
    not_numbers = np.flatnonzero(np.isin(context, context[lettered]))
    for chosen in (everything, unrepeated, not_numbers):
        if chosen is everything or len(parsed) <= len(chosen) < len(matches):
            for columns in groupings:
                yield chosen, columns[chosen]


def _columns(printout: Printout, matches: HandMatches) -> Iterator[IntArray]:
    yield np.zeros(len(matches), np.int64)

    # By position in the line, counted in words or in hands, from either end.
    lines, labels = printout.lines[matches.first], _labels(printout)
    line_start = printout.lines.searchsorted(lines)
    nth_in_line = np.arange(len(matches)) - lines.searchsorted(lines)
    hands_in_line = lines.searchsorted(lines, "right") - lines.searchsorted(lines)
    yield matches.first - line_start
    yield printout.lines.searchsorted(printout.lines[matches.last], "right") - matches.last
    yield nth_in_line
    yield hands_in_line - nth_in_line
    yield hands_in_line
    yield _pair_key(labels[line_start], matches.first - line_start)
    yield _pair_key(labels[line_start], nth_in_line)
    yield labels.take(matches.first[lines.searchsorted(lines)] - 1, mode="clip")

    # By the punctuation and labels on either side.
    for width in (1, 2, 8):
        before, after = _marks_around(printout, matches, width)
        yield from (before, after, _pair_key(before, after))
    yield labels.take(matches.first - 1, mode="clip")
    yield labels.take(matches.last + 1, mode="clip")

    # By period: every so many words, lines, five-character words, or cards.
    hand_sized = printout.words.map_each(lambda word: len(word) == HAND_SIZE).cumsum()
    cards = (card_of_each_word(printout) >= 0).cumsum()
    for positions in (matches.first, lines, hand_sized[matches.first], cards[matches.first]):
        distances = Counter(
            distance
            for apart in (1, 2, 3)
            for distance in (positions[apart:] - positions[:-apart]).tolist()
        )
        yield from (positions % period for period, _ in distances.most_common(5) if period > 1)


def _labels(printout: Printout) -> IntArray:
    """Return each word's id, with -1 for every number."""
    return np.where(printout.numbers < 0, printout.words.ids, -1)


def _marks_around(
    printout: Printout, matches: HandMatches, width: int
) -> tuple[IntArray, IntArray]:
    before = printout.gaps.group_ids(lambda gap: gap.replace(" ", "")[-width:])
    after = printout.gaps.group_ids(lambda gap: gap.replace(" ", "")[:width])
    return before[matches.first], after[matches.last + 1]


def _pair_key(one: IntArray, other: IntArray) -> IntArray:
    return (one << 32) + other
