"""Whether a list of hands is sorted, which way, and for which part, however buggy the sort."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from camelcards.scoring.parsed_input import POSSIBLE_HANDS, Integers, card_digits
from camelcards.scoring.ranking import strength_table
from camelcards.scoring.rules import CARDS, PARTS

# With fewer hands, a bad sort looks like a shuffle.
ENOUGH_TO_TELL = 20
_REVERSED_BY_ONE_SLIP = 3

# With fewer still, any list may be a sort.
_ENOUGH_TO_DOUBT = 10
_FAINT = 0.5
_SORTED_OVERALL = 0.75
# A heap rises overall, but its steps hardly do, and its type falls at one in three.
_SORTED_STEPS = 0.25
_MOST_SETBACKS = 0.15
_STEADY = 0.4
_DEVIATIONS_FROM_A_SHUFFLE = 4


@dataclass(frozen=True)
class Trend:
    """Each measure runs from -1, strongest first, to 1, weakest first.

    A bug in ties spoils the steps from hand to hand, and a bug in types spoils the overall
    correlation. Few bugs spoil both. `setbacks` is the share of the steps at which the type goes
    against the overall direction.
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
        if self.size < _ENOUGH_TO_DOUBT:
            return True
        overall, steps = _FAINT, _FAINT
        if self.size >= ENOUGH_TO_TELL:
            overall = _SORTED_OVERALL
            steps = max(_SORTED_STEPS, _DEVIATIONS_FROM_A_SHUFFLE / sqrt(3 * self.size))
        by_type = abs(self.overall) >= overall and self.setbacks <= _MOST_SETBACKS
        return by_type or abs(self.steps) >= steps

    @property
    def is_torn(self) -> bool:
        """The types run one way, and the hands within a type the other."""
        return self.overall * self.steps < 0 and min(abs(self.overall), abs(self.steps)) > 0.5

    @property
    def falls(self) -> bool:
        return self.overall < 0 if self.is_torn else self.overall + self.steps < 0


def trend(codes: Integers, part: int) -> Trend:
    strengths = strength_table(PARTS[part])[codes]
    steps = np.sign(np.diff(strengths))
    if not steps.any():
        return Trend(1, 1, 0, len(codes))
    ranks = np.sort(strengths).searchsorted(strengths)
    overall = float(np.corrcoef(ranks, np.arange(len(codes)))[0, 1])
    setbacks = float(np.mean(np.diff(types_of(codes, part)) * overall < 0))
    return Trend(overall, float(steps.sum() / np.count_nonzero(steps)), setbacks, len(codes))


def way_within(groups: list[Integers], part: int) -> int:
    """1 if the hands in each group are sorted weakest first, -1 if strongest first, or else 0."""
    free = sum(len(group) - 1 for group in groups)
    steps = sum(trend(group, part).steps * (len(group) - 1) for group in groups)
    if abs(steps) > _STEADY * free:
        return int(np.sign(steps))
    # However a bug breaks ties, it gives the higher places to the higher cards on the whole.
    values = np.array([PARTS[part].card_value(card) for card in CARDS])
    pips = [values[card_digits(group)].sum(axis=1) for group in groups]
    deviations = sum(
        np.corrcoef(each, np.arange(len(each)))[0, 1] * (len(each) - 1)
        for each in pips
        if np.ptp(each)
    ) / sqrt(max(free, 1))
    return int(np.sign(deviations)) if abs(deviations) >= _DEVIATIONS_FROM_A_SHUFFLE else 0


def best_trend(codes: Integers) -> tuple[int, Trend]:
    """The part that the list fits better, and its trend there."""
    return max(((part, trend(codes, part)) for part in PARTS), key=lambda each: each[1].fit)


def plainly_falls(codes: Integers, part: int) -> bool:
    """Whether a list is strongest first, and not weakest first with a bug that makes it look so."""
    if len(codes) >= ENOUGH_TO_TELL:
        _, shape = best_trend(codes)
        return shape.falls and shape.fit >= 1 and not shape.is_torn
    leaps = np.diff(types_of(codes, part))
    ties = np.diff(strength_table(PARTS[part])[codes])[leaps == 0]
    is_torn = (ties > 0).any() and (ties >= 0).all()
    types_fall = leaps.any() and (leaps <= 0).all()
    return bool(len(codes) > _REVERSED_BY_ONE_SLIP and types_fall and not is_torn)


def types_of(codes: Integers, part: int) -> Integers:
    return strength_table(PARTS[part])[codes].astype(np.int64) // POSSIBLE_HANDS


def is_in_order(codes: Integers, part: int) -> bool:
    return bool((np.diff(strength_table(PARTS[part])[codes]) >= 0).all())
