"""Look for mistakes that give exactly the user's total, and claim no more than that shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from camelcards.checker.citing import cite, first_pair_out_of_order, why_it_wins
from camelcards.checker.findings import Advice, CitedHand, Confidence, Explanation
from camelcards.checker.mistakes import catalogue, pairs_worth_trying
from camelcards.checker.simulator import Mistake, Simulator
from camelcards.scoring.parsed_input import Deal, Integers
from camelcards.scoring.rules import PARTS, Rules

MAX_EXPLAINED_HANDS = 5000

_MOST_EXPLANATIONS = 3
_MOST_ALTERNATIVES_SPELLED_OUT = 3
# A match is only "possible" if more than this share of the numbers as near to the right one match.
_LARGEST_CHANCE_OF_COINCIDENCE = 0.05


def explain(
    deal: Deal, part: int, answer: int, ranking: Integers | None = None
) -> list[Explanation]:
    """`answer` is known to be wrong. The catalogue's commonest mistakes come first.

    Given the program's `ranking`, a mistake that would have sorted otherwise is ruled out.
    """
    if len(deal) > MAX_EXPLAINED_HANDS:
        return []
    simulator = Simulator(deal, PARTS[part])
    writer = _Writer(deal, PARTS[part], simulator)
    totals = {mistake: simulator.total([mistake]) for mistake in catalogue(part)}
    right = simulator.total([])

    def sorts_alike(*mistakes: Mistake) -> bool:
        # The other part's total may just have been copied from the wrong line.
        if ranking is None or [each.id for each in mistakes] == ["other_parts_total"]:
            return True
        order = simulator.order(
            [replace(each, paid=None) if each.paid else each for each in mistakes]
        )
        codes = deal.codes[order[np.isin(order, ranking)]]
        listed = deal.codes[ranking[np.isin(ranking, order)]]
        return np.array_equal(codes, listed) or np.array_equal(codes, listed[::-1])

    if singles := [each for each, total in totals.items() if total == answer and sorts_alike(each)]:
        groups = _grouped_by_effect(simulator, ([mistake] for mistake in singles))
        distance = abs(answer - right)
        as_near = {total for total in totals.values() if 0 < abs(total - right) <= distance}
        is_telling = (
            len(groups) == 1
            and len(singles) <= _MOST_ALTERNATIVES_SPELLED_OUT
            and len(as_near) / (2 * distance) <= _LARGEST_CHANCE_OF_COINCIDENCE
        )
        confidence: Confidence = "likely" if is_telling else "possible"
        return [writer.any_of([each for [each] in group], confidence) for group in groups]

    def fits(first: Mistake, second: Mistake) -> bool:
        estimate = totals[first] + totals[second] - right
        is_near = abs(answer - estimate) <= simulator.largest_interplay(first, second)
        return is_near and simulator.total((first, second)) == answer

    pairs = (pair for pair in pairs_worth_trying(part) if fits(*pair) and sorts_alike(*pair))
    return [writer.both(group[0]) for group in _grouped_by_effect(simulator, pairs)]


def _grouped_by_effect(
    simulator: Simulator, candidates: Iterable[Sequence[Mistake]]
) -> list[list[Sequence[Mistake]]]:
    """No total can tell apart two mistakes that give this input's hands the same ranks."""
    groups = defaultdict(list)
    for mistakes in candidates:
        groups[simulator.ranks(mistakes).tobytes()].append(mistakes)
    return list(groups.values())[:_MOST_EXPLANATIONS]


class _Writer:
    def __init__(self, deal: Deal, rules: Rules, simulator: Simulator) -> None:
        self._deal, self._rules, self._simulator = deal, rules, simulator

    def any_of(self, mistakes: list[Mistake], confidence: Confidence) -> Explanation:
        hands, example = self._evidence(mistakes[:1])
        is_few = len(mistakes) <= _MOST_ALTERNATIVES_SPELLED_OUT
        named = mistakes if is_few else mistakes[:1]
        advice = [Advice(each.fault, example, each.remedy, hands) for each in named]
        message = str(advice[0])
        if not is_few:
            message += (
                f" But {len(mistakes) - 1} other mistakes give the same total on this input, and"
                " only a longer one could tell them apart."
            )
        elif others := [each.fault for each in mistakes[1:]]:
            message += f" This would give the same total: {' Or: '.join(others)}"
        ids = [mistake.id for mistake in mistakes]
        return Explanation(ids, False, confidence, message, hands, advice)

    def both(self, pair: Sequence[Mistake]) -> Explanation:
        advice = []
        for mistake in pair:
            shows_alone = self._simulator.total([mistake]) != self._simulator.total([])
            hands, example = self._evidence([mistake] if shows_alone else pair)
            advice.append(Advice(mistake.fault, example, mistake.remedy, hands))
        message = f"Two mistakes together give this total. First: {advice[0]} Second: {advice[1]}"
        hands = list(dict.fromkeys(hand for each in advice for hand in each.hands))
        return Explanation([each.id for each in pair], True, "possible", message, hands, advice)

    def _evidence(self, mistakes: Sequence[Mistake]) -> tuple[list[CitedHand], str]:
        order, right_order = self._simulator.order(mistakes), self._simulator.order([])
        if pair := first_pair_out_of_order(self._deal, self._rules, order):
            return pair, why_it_wins(self._rules, *pair)
        if len(order) < len(right_order):
            hand = cite(self._deal, np.setdiff1d(right_order, order)[0])
            return [hand], f"Check that {hand} is paid."
        if moved := np.flatnonzero(order != right_order).tolist():
            hand = cite(self._deal, right_order[moved[0]])
            return [hand], f"{hand} is repeated, and the earlier line takes the lower rank."
        hand = cite(self._deal, right_order[0])
        return [hand], f"The weakest hand, {hand}, has rank 1 and wins its bid once."
