"""The catalogue of known mistakes. Each is a general bug, not fitted to one person's total.

An entry is an id, a description, a remedy and the one rule that it changes. A new one also needs a
solver with that bug in `tests/support/buggy.py`. In an id such as `aabbJ_as_three_of_a_kind`, `J`
is a joker and each other letter is a different card.
"""

from functools import cache
from itertools import combinations

from camelcards.checker.mistakes import jokers, sums, ties, types
from camelcards.checker.simulator import LEFT_OUT, Mistake

_MOST_COMMON = {
    1: ("full_house_as_three_of_a_kind", "ties_in_ascii_order", "ties_as_poker", "ranks_reversed"),
    2: (
        "joker_ties_as_jack",
        "joker_picked_as_commonest_unless_tied",
        "aabbJ_as_three_of_a_kind",
        "full_house_as_three_of_a_kind",
    ),
}


@cache
def catalogue(part: int) -> tuple[Mistake, ...]:
    everything = (*jokers.mistakes(part), *types.mistakes(), *ties.mistakes(part), *sums.MISTAKES)
    return tuple(sorted(everything, key=lambda mistake: mistake.id not in _MOST_COMMON[part]))


@cache
def candidate_pairs(part: int) -> tuple[tuple[Mistake, Mistake], ...]:
    """Choose the pairs to search. With all pairs, or triples, chance matches would be common."""
    return tuple(
        (first, second)
        for first, second in combinations(catalogue(part), 2)
        if first.id in _MOST_COMMON[part] or _affect_two_joker_patterns(first, second)
    )


def _affect_two_joker_patterns(first: Mistake, second: Mistake) -> bool:
    overrides = [each.pattern_level for each in (first, second) if each.pattern_level]
    patterns = {each for each, level in overrides if "J" in each and level != LEFT_OUT}
    return len(patterns) == 2
