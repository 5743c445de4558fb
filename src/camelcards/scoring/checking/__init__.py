"""Say whether an answer is right, and if it is not, why. The right total is never given away."""

from collections.abc import Sequence

from camelcards.scoring.checking.explaining import MAX_EXPLAINED_HANDS, explain
from camelcards.scoring.checking.findings import Check, Direction, Explanation, Misordering
from camelcards.scoring.checking.own_ranking import first_fault
from camelcards.scoring.ranking import rank
from camelcards.scoring.reading import read_deal
from camelcards.scoring.rules import PARTS

_FAULT_IS_IN_THE_SUM = (
    "the fault is in the sum: add up each hand's rank times its own bid, where the weakest hand"
    " has rank 1."
)


def check(
    text_or_bytes: str | bytes,
    *,
    part: int,
    answer: int | None = None,
    ranking: Sequence[str] | str | bytes | None = None,
) -> Check:
    """Check a total, or a program's sorted hands, or both, against an input.

    `ranking` is a list of hands, weakest first, or the contents of a file that lists them.
    Raises `InvalidInput` if the input cannot be read.
    """
    if part not in PARTS:
        raise ValueError("part should be 1 or 2")
    if answer is None and ranking is None:
        raise ValueError("Give an answer, a ranking, or both.")
    deal = read_deal(text_or_bytes)
    misordered = None if ranking is None else first_fault(deal, part, ranking)
    if answer is None:
        verdict = (
            "The ranking is wrong."
            if misordered
            else f"The ranking is right. If your total is wrong, {_FAULT_IS_IN_THE_SUM}"
        )
        return Check(misordered is None, None, [], misordered, verdict)

    right = rank(deal, PARTS[part]).total
    if answer == right:
        verdict = "That is the right answer." + " But the ranking has a fault." * bool(misordered)
        return Check(True, None, [], misordered, verdict)
    direction: Direction = "too_low" if answer < right else "too_high"
    explanations = explain(deal, part, answer)
    next_step = _next_step(len(deal), explanations, ranking is not None, misordered)
    verdict = f"That answer is {direction.replace('_', ' ')}. {next_step}".strip()
    return Check(False, direction, explanations, misordered, verdict)


def _next_step(
    hand_count: int,
    explanations: list[Explanation],
    has_ranking: bool,
    misordered: Misordering | None,
) -> str:
    if has_ranking and misordered is None:
        return f"Your ranking is right, so {_FAULT_IS_IN_THE_SUM}"
    if has_ranking or explanations:
        return ""
    reason = (
        f"Mistakes are looked for only in inputs of up to {MAX_EXPLAINED_HANDS:,} hands."
        if hand_count > MAX_EXPLAINED_HANDS
        else "No known mistake gives that number."
    )
    return f"{reason} Check your program's sorted hands to find the first pair out of order."
