"""Search the catalogue for mistakes, alone or in pairs, that give exactly the user's total."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from camelcards.checker.evidence import cite, explain_win
from camelcards.checker.findings import Advice, CitedHand, Confidence, Explanation
from camelcards.checker.mistakes import candidate_pairs, catalogue
from camelcards.checker.simulator import Mistake, Simulator
from camelcards.scoring.parsed_input import IntArray, ParsedInput
from camelcards.scoring.ranking import inversions_in
from camelcards.scoring.rules import PARTS

MAX_EXPLAINED_HANDS = 5000

_MAX_EXPLANATIONS = 3
_MAX_ALTERNATIVES = 3
# A match is "possible", not "likely", if the catalogue explains more than this share of all the
# numbers that are as close to the right total.
_MAX_COINCIDENCE = 0.05


def explain(
    parsed: ParsedInput, part: int, answer: int, ranking: IntArray | None = None
) -> list[Explanation]:
    """Return the explanations of a wrong `answer`, with the most common mistakes first.

    If the program's `ranking` is given, mistakes that would sort differently are excluded.
    """
    if len(parsed) > MAX_EXPLAINED_HANDS:
        return []
    simulator = Simulator(parsed, PARTS[part])
    builder = _ExplanationBuilder(parsed, part, simulator)
    totals = {mistake: simulator.total([mistake]) for mistake in catalogue(part)}
    right = simulator.total([])

    def fits_ranking(*mistakes: Mistake) -> bool:
        # The user may have copied the other part's total, whatever the ranking is.
        if ranking is None or [each.id for each in mistakes] == ["other_parts_total"]:
            return True
        order = simulator.order(
            [replace(each, summed=None) if each.summed else each for each in mistakes]
        )
        codes = parsed.codes[order[np.isin(order, ranking)]]
        listed = parsed.codes[ranking[np.isin(ranking, order)]]
        return np.array_equal(codes, listed) or np.array_equal(codes, listed[::-1])

    if singles := [each for each in totals if totals[each] == answer and fits_ranking(each)]:
        groups = _grouped_by_effect(simulator, ([mistake] for mistake in singles))
        distance = abs(answer - right)
        nearby_totals = {total for total in totals.values() if 0 < abs(total - right) <= distance}
        is_likely = (
            len(groups) == 1
            and len(singles) <= _MAX_ALTERNATIVES
            and len(nearby_totals) / (2 * distance) <= _MAX_COINCIDENCE
        )
        confidence: Confidence = "likely" if is_likely else "possible"
        return [builder.any_of([each for [each] in group], confidence) for group in groups]

    def fits_answer(first: Mistake, second: Mistake) -> bool:
        estimate = totals[first] + totals[second] - right
        is_near = abs(answer - estimate) <= simulator.max_interaction(first, second)
        return is_near and simulator.total((first, second)) == answer

    pairs = (pair for pair in candidate_pairs(part) if fits_answer(*pair) and fits_ranking(*pair))
    return [builder.both(group[0]) for group in _grouped_by_effect(simulator, pairs)]


def _grouped_by_effect(
    simulator: Simulator, candidates: Iterable[Sequence[Mistake]]
) -> list[list[Sequence[Mistake]]]:
    """Group candidates that give every hand the same rank, since no total can tell them apart."""
    groups = defaultdict(list)
    for mistakes in candidates:
        groups[simulator.ranks(mistakes).tobytes()].append(mistakes)
    return list(groups.values())[:_MAX_EXPLANATIONS]


class _ExplanationBuilder:
    def __init__(self, parsed: ParsedInput, part: int, simulator: Simulator) -> None:
        self._parsed, self._part, self._simulator = parsed, part, simulator

    def any_of(self, mistakes: list[Mistake], confidence: Confidence) -> Explanation:
        hands, example = self._evidence(mistakes[:1])
        is_few = len(mistakes) <= _MAX_ALTERNATIVES
        named = mistakes if is_few else mistakes[:1]
        advice = [Advice(each.description, example, each.remedy, hands) for each in named]
        message = str(advice[0])
        if not is_few:
            message += (
                f" But {len(mistakes) - 1} other mistakes give the same total on this input, and"
                " only a longer one could tell them apart."
            )
        elif others := [each.description for each in mistakes[1:]]:
            message += f" This would give the same total: {' Or: '.join(others)}"
        ids = [mistake.id for mistake in mistakes]
        return Explanation(ids, False, confidence, message, hands, advice)

    def both(self, pair: Sequence[Mistake]) -> Explanation:
        advice = []
        for mistake in pair:
            shows_alone = self._simulator.total([mistake]) != self._simulator.total([])
            hands, example = self._evidence([mistake] if shows_alone else pair)
            advice.append(Advice(mistake.description, example, mistake.remedy, hands))
        message = f"Two mistakes together give this total. First: {advice[0]} Second: {advice[1]}"
        hands = list(dict.fromkeys(hand for each in advice for hand in each.hands))
        return Explanation([each.id for each in pair], True, "possible", message, hands, advice)

    def _evidence(self, mistakes: Sequence[Mistake]) -> tuple[list[CitedHand], str]:
        """Return hands of the input that these mistakes affect, and a sentence about them."""
        order, right_order = self._simulator.order(mistakes), self._simulator.order([])
        if inversions := inversions_in(self._parsed.codes[order], self._part).tolist():
            pair = [cite(self._parsed, index) for index in order[inversions[0] :][:2]]
            return pair, explain_win(self._part, *pair)
        if len(order) < len(right_order):
            hand = cite(self._parsed, np.setdiff1d(right_order, order)[0])
            return [hand], f"Check that {hand} is paid."
        if moved := np.flatnonzero(order != right_order).tolist():
            hand = cite(self._parsed, right_order[moved[0]])
            return [hand], f"{hand} is repeated, and the earlier line takes the lower rank."
        hand = cite(self._parsed, right_order[0])
        return [hand], f"The weakest hand, {hand}, has rank 1 and wins its bid once."
