"""Find the lists in a printout: the runs of sightings that cover the input exactly once.

Winnings, sort keys and played-as hands can all look like hands of the input. But a program prints
each item of a list alike, so the sightings are sorted into *columns* by what surrounds them, in
many ways. A wrong way does no harm, since its columns hardly ever cover the input.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from camelcards.checker.printouts.sightings import Sightings, cards_in
from camelcards.checker.printouts.trends import ENOUGH_TO_TELL, best_trend, types_of
from camelcards.checker.printouts.words import Printout, Unreadable
from camelcards.scoring.parsed_input import Deal, Integers
from camelcards.scoring.rules import HAND_SIZE

MAX_LISTS = 500
MAX_SPARE_SIGHTINGS = 200_000

_MOST_RUNS_TRIED = 2 * MAX_LISTS
_PUNCTUATION = "\n[]{}()<>:=|,;"


@dataclass(frozen=True)
class _Cover:
    """A run of sightings, which is `ragged` if its column does not divide into whole lists."""

    ragged: bool
    unevenness: int
    seen: Sightings
    run: Integers

    @property
    def irregularity(self) -> tuple[bool, bool, int]:
        # Every other hand of a list that is printed twice may cover the input too.
        skips = self.run[-1] - self.run[0] >= len(self.run)
        return self.ragged, skips, self.unevenness


def find_runs(printout: Printout, spellings: Sequence[Sightings], deal: Deal) -> list[Sightings]:
    """The lists in the order printed. Where runs overlap, the most regular one is the list."""
    covers: list[_Cover] = []
    for seen in spellings:
        if not np.isin(deal.codes, seen.codes).all():
            continue
        if len(seen) - len(deal) > MAX_SPARE_SIGHTINGS:
            raise Unreadable(f"It repeats hands more than {MAX_SPARE_SIGHTINGS:,} times.")
        marks = np.append(0, printout.marks_between(seen.first, _PUNCTUATION).cumsum())
        for chosen, columns in _ways_to_sort(printout, seen, deal):
            covers += _covers(seen, marks, chosen, columns, deal)

    lists, taken = [], np.zeros(len(printout), bool)
    for cover in sorted(covers, key=lambda cover: cover.irregularity):
        words = cover.seen.first
        if not (taken[words[cover.run[[0, -1]]]].any() or taken[words[cover.run]].any()):
            taken[words[cover.run]] = True
            lists.append(cover)
        if len(lists) > MAX_LISTS:
            raise Unreadable(f"It lists the hands more than {MAX_LISTS} times.")
    if any(_may_be_shifted(cover, taken) for cover in lists):
        raise Unreadable("Other mentions of the hands hide where its list begins and ends.")
    return sorted((cover.seen[cover.run] for cover in lists), key=lambda run: run.first[0])


def _may_be_shifted(cover: _Cover, taken: NDArray[np.bool_]) -> bool:
    """A list that follows "best: AAAAA" also covers the input if it is begun one hand early.

    Such a run leaps from one end of the order to the other, and the few hands on one side of the
    leap are seen again just past its far end.
    """
    seen, run = cover.seen, cover.run
    if len(run) < ENOUGH_TO_TELL:
        return False
    codes = seen.codes[run]
    part, shape = best_trend(codes)
    types = types_of(codes, part)
    leaps = abs(np.diff(types))
    cut = int(leaps.argmax()) + 1
    if not shape.is_sorted or leaps.max() <= abs(types[0] - types[-1]) + 1:
        return False
    free = np.flatnonzero(~taken[seen.first])
    if 2 * cut < len(run):
        few, beyond = codes[:cut], free[free > run[-1]]
    else:
        few, beyond = codes[cut:], free[free < run[0]][::-1]
    return bool(np.isin(few, seen.codes[beyond[: 3 * len(few) + 2]]).all())


def _covers(
    seen: Sightings, marks: Integers, chosen: Integers, columns: Integers, deal: Deal
) -> Iterator[_Cover]:
    by_column = columns.argsort(kind="stable")
    chosen, columns, size = chosen[by_column], columns[by_column], len(deal)
    sums = np.append(np.uint64(0), _scrambled(seen.codes[chosen]).cumsum())
    starts = np.flatnonzero(sums[size:] - sums[:-size] == _scrambled(deal.codes).sum())
    starts = starts[columns[starts] == columns[starts + size - 1]]

    top, end = columns.searchsorted(columns[starts]), columns.searchsorted(columns[starts], "right")
    ragged = ((starts - top) % size > 0) | ((end - top) % size > 0)
    changes = np.pad((np.diff(marks[chosen], 2) != 0).cumsum(), (1, 2))
    unevenness = changes[starts + max(size - 2, 0)] - changes[starts]
    for best in np.lexsort((unevenness, ragged))[:_MOST_RUNS_TRIED]:
        yield _Cover(ragged[best], unevenness[best], seen, chosen[starts[best] :][:size])


def _scrambled(codes: Integers) -> NDArray[np.uint64]:
    """SplitMix64, so that two sums are equal only if they add up the same hands."""
    bits: NDArray[np.uint64] = (codes.astype(np.uint64) + np.uint64(1)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def _ways_to_sort(
    printout: Printout, seen: Sightings, deal: Deal
) -> Iterator[tuple[Integers, Integers]]:
    """Some of the sightings, and the column of each."""
    everything = np.arange(len(seen))
    if len(seen) == len(deal):
        yield everything, np.zeros_like(everything)
        return
    ways = list(_columns(printout, seen))
    # A hand with no joker is its own played-as hand, and "a < b" is followed by "b < c".
    unrepeated = np.flatnonzero(np.diff(seen.codes, prepend=-1))
    # A hand of digits may be a number, unless it is set among the same marks as hands of letters.
    setting = _paired(*_marks_around(printout, seen, 1))
    lettered = printout.numbers[seen.first] < 0
    unlike_numbers = np.flatnonzero(np.isin(setting, setting[lettered]))
    for chosen in (everything, unrepeated, unlike_numbers):
        if chosen is everything or len(deal) <= len(chosen) < len(seen):
            for columns in ways:
                yield chosen, columns[chosen]


def _columns(printout: Printout, seen: Sightings) -> Iterator[Integers]:
    yield np.zeros(len(seen), np.int64)

    # By the place in the line, counted in words or in hands, from either end.
    lines, labels = printout.lines[seen.first], _labels(printout)
    line_start = printout.lines.searchsorted(lines)
    nth_in_line = np.arange(len(seen)) - lines.searchsorted(lines)
    hands_in_line = lines.searchsorted(lines, "right") - lines.searchsorted(lines)
    yield seen.first - line_start
    yield printout.lines.searchsorted(printout.lines[seen.last], "right") - seen.last
    yield nth_in_line
    yield hands_in_line - nth_in_line
    yield hands_in_line
    yield _paired(labels[line_start], seen.first - line_start)
    yield _paired(labels[line_start], nth_in_line)
    yield labels.take(seen.first[lines.searchsorted(lines)] - 1, mode="clip")

    # By the marks and labels on either side.
    for width in (1, 2, 8):
        before, after = _marks_around(printout, seen, width)
        yield from (before, after, _paired(before, after))
    yield labels.take(seen.first - 1, mode="clip")
    yield labels.take(seen.last + 1, mode="clip")

    # By rhythm: every so many words, lines, words as long as a hand, or cards.
    hand_sized = printout.words.each(lambda word: len(word) == HAND_SIZE).cumsum()
    cards = (cards_in(printout) >= 0).cumsum()
    for places in (seen.first, lines, hand_sized[seen.first], cards[seen.first]):
        distances = Counter(
            distance
            for apart in (1, 2, 3)
            for distance in (places[apart:] - places[:-apart]).tolist()
        )
        yield from (places % period for period, _ in distances.most_common(5) if period > 1)


def _labels(printout: Printout) -> Integers:
    """Each word's identity, with all numbers alike."""
    return np.where(printout.numbers < 0, printout.words.ids, -1)


def _marks_around(printout: Printout, seen: Sightings, width: int) -> tuple[Integers, Integers]:
    before = printout.gaps.kinds(lambda gap: gap.replace(" ", "")[-width:])
    after = printout.gaps.kinds(lambda gap: gap.replace(" ", "")[:width])
    return before[seen.first], after[seen.last + 1]


def _paired(one: Integers, other: Integers) -> Integers:
    return (one << 32) + other
