"""Measure whether a list of hands is sorted, which way and for which part, despite bugs."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from camelcards.scoring.parsed_input import IntArray, card_digits
from camelcards.scoring.ranking import inversions_in, strengths_of, types_of
from camelcards.scoring.rules import CARDS, PARTS

# With fewer hands, a buggy sort cannot be told from a shuffle.
MIN_HANDS_FOR_TREND = 20
# One bug can exactly reverse a list of this many hands.
_MAX_REVERSED_BY_A_BUG = 3
# A list shorter than this always counts as sorted.
_MIN_HANDS_FOR_SHUFFLE = 10
_MIN_SHORT_LIST_TREND = 0.5
_MIN_OVERALL = 0.75
# These two reject a heap: it ascends overall, but its steps hardly do, and a third lower the type.
_MIN_STEPS = 0.25
_MAX_SETBACKS = 0.15
_MIN_STEPS_IN_GROUPS = 0.4
_MIN_Z_SCORE = 4


@dataclass(frozen=True)
class Trend:
    """How sorted a list is. The first two measures run from -1 (descending) to 1 (ascending).

    `overall` is the correlation of strength with position, which a bug in types lowers. `steps` is
    the mean direction from one hand to the next, which a bug in ties lowers. Few bugs lower both.
    `setbacks` is the share of steps at which the type goes against the overall direction.
    """

    overall: float
    steps: float
    setbacks: float
    size: int

    @property
    def fit(self) -> float:
        return abs(self.overall) + abs(self.steps)

    @property
    def is_sorted(self) -> bool:
        if self.size < _MIN_HANDS_FOR_SHUFFLE:
            return True
        overall, steps = _MIN_SHORT_LIST_TREND, _MIN_SHORT_LIST_TREND
        if self.size >= MIN_HANDS_FOR_TREND:
            overall = _MIN_OVERALL
            steps = max(_MIN_STEPS, _MIN_Z_SCORE / sqrt(3 * self.size))
        by_type = abs(self.overall) >= overall and self.setbacks <= _MAX_SETBACKS
        return by_type or abs(self.steps) >= steps

    @property
    def is_conflicting(self) -> bool:
        """Say whether the types run one way, and the hands within a type the other."""
        return self.overall * self.steps < 0 and min(abs(self.overall), abs(self.steps)) > 0.5

    @property
    def is_descending(self) -> bool:
        return self.overall < 0 if self.is_conflicting else self.overall + self.steps < 0


def measure_trend(codes: IntArray, part: int) -> Trend:
    strengths = strengths_of(codes, part)
    steps = np.sign(np.diff(strengths))
    if not steps.any():
        return Trend(1, 1, 0, len(codes))
    ranks = np.sort(strengths).searchsorted(strengths)
    overall = float(np.corrcoef(ranks, np.arange(len(codes)))[0, 1])
    setbacks = float(np.mean(np.diff(types_of(codes, part)) * overall < 0))
    return Trend(overall, float(steps.sum() / np.count_nonzero(steps)), setbacks, len(codes))


def direction_within(groups: list[IntArray], part: int) -> int:
    """Return 1 if each group's hands run weakest first, -1 if strongest first, or else 0."""
    step_count = sum(len(group) - 1 for group in groups)
    steps = sum(measure_trend(group, part).steps * (len(group) - 1) for group in groups)
    if abs(steps) > _MIN_STEPS_IN_GROUPS * step_count:
        return int(np.sign(steps))
    # Even a wrong tie-break tends to put higher cards later, so correlate the cards' sums.
    values = np.array([PARTS[part].card_value(card) for card in CARDS])
    card_sums = [values[card_digits(group)].sum(axis=1) for group in groups]
    z_score = sum(
        np.corrcoef(each, np.arange(len(each)))[0, 1] * (len(each) - 1)
        for each in card_sums
        if np.ptp(each)
    ) / sqrt(max(step_count, 1))
    return int(np.sign(z_score)) if abs(z_score) >= _MIN_Z_SCORE else 0


def best_trend(codes: IntArray) -> tuple[int, Trend]:
    """Return the part that the list fits better, and its trend there."""
    return max(((part, measure_trend(codes, part)) for part in PARTS), key=lambda each: each[1].fit)


def clearly_descends(codes: IntArray, part: int) -> bool:
    """Say whether a list is strongest first, rather than made to look so by a bug."""
    if len(codes) >= MIN_HANDS_FOR_TREND:
        _, trend = best_trend(codes)
        return trend.is_descending and trend.fit >= 1 and not trend.is_conflicting
    type_steps = np.diff(types_of(codes, part))
    ties = np.diff(strengths_of(codes, part))[type_steps == 0]
    is_conflicting = (ties > 0).any() and (ties >= 0).all()
    types_fall = type_steps.any() and (type_steps <= 0).all()
    return bool(len(codes) > _MAX_REVERSED_BY_A_BUG and types_fall and not is_conflicting)


def is_in_order(codes: IntArray, part: int) -> bool:
    return len(inversions_in(codes, part)) == 0
