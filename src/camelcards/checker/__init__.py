"""Say whether an answer is right, and if it is not, why. The right total is never given away."""

from collections.abc import Sequence

from camelcards.checker.explaining import MAX_EXPLAINED_HANDS, explain
from camelcards.checker.findings import Check, Direction, Explanation
from camelcards.checker.own_ranking import Judgement, judge
from camelcards.checker.printouts import paid
from camelcards.scoring.parsed_input import Deal
from camelcards.scoring.parser import parse_input
from camelcards.scoring.ranking import rank
from camelcards.scoring.rules import PARTS

_FAULT_IS_IN_THE_SUM = (
    "the fault is in the sum: add up each hand's rank times its own bid, where the weakest hand"
    " has rank 1."
)
_UNREADABLE = "The ranking could not be read, so it was not judged."


def check(
    text_or_bytes: str | bytes,
    *,
    part: int,
    answer: int | None = None,
    ranking: Sequence[str] | str | bytes | None = None,
) -> Check:
    """Check a total, or a program's sorted hands, or both, against an input.

    `ranking` is a list of hands, weakest first, or whatever a program printed to show them.
    Raises `InvalidInput` if the input cannot be read.
    """
    if part not in PARTS:
        raise ValueError("part should be 1 or 2")
    if answer is None and ranking is None:
        raise ValueError("Give an answer, a ranking, or both.")
    deal = parse_input(text_or_bytes)
    judged = Judgement(None, None) if ranking is None else judge(deal, part, ranking, answer)
    direction: Direction | None = None
    explanations: list[Explanation] = []
    if answer is None:
        correct, story = judged.fault is None, _about_the_ranking(judged)
    elif answer == (right := rank(deal, PARTS[part]).total):
        correct, story = True, f"That is the right answer. {_beside_a_right_answer(judged)}"
    else:
        correct, direction = False, "too_low" if answer < right else "too_high"
        explanations = explain(deal, part, answer, judged.reading.order if judged.reading else None)
        next_step = _beside_a_wrong_answer(deal, answer, judged, explanations)
        story = f"That answer is {direction.replace('_', ' ')}. {next_step}"
    how = f" Your hands were read {judged.reading.how}." if judged.reading else ""
    message = story.strip() + how
    return Check(correct, direction, explanations, judged.fault, message, judged.unreadable)


def _about_the_ranking(judged: Judgement) -> str:
    if judged.reading is None:
        return _UNREADABLE
    if judged.fault:
        return "The ranking is wrong."
    if judged.reading.strongest_first:
        return (
            "The ranking is right, if it is reversed before it is paid. If your total is wrong,"
            f" {_FAULT_IS_IN_THE_SUM}"
        )
    return f"The ranking is right. If your total is wrong, {_FAULT_IS_IN_THE_SUM}"


def _beside_a_right_answer(judged: Judgement) -> str:
    if judged.unreadable:
        return _UNREADABLE
    return "But the ranking has a fault." if judged.fault else ""


def _beside_a_wrong_answer(
    deal: Deal, answer: int, judged: Judgement, explanations: list[Explanation]
) -> str:
    if judged.reading is None:
        return _without_a_ranking(deal, judged, explanations)
    if judged.fault is None:
        if any("other_parts_total" in each.mistakes for each in explanations):
            return "Your ranking is right, but that total does not come from it."
        return f"Your ranking is right, so {_FAULT_IS_IN_THE_SUM}"
    if paid(deal, judged.reading.order) == answer:
        return "It is what your ranking pays, so your sum is sound and the fault is in the ranking."
    if explanations or not judged.fault.hands:
        return ""
    return (
        "Your ranking has a fault, and does not add up to that total either: the two come from"
        " different runs, or the sum has a fault of its own."
    )


def _without_a_ranking(deal: Deal, judged: Judgement, explanations: list[Explanation]) -> str:
    if explanations:
        return _UNREADABLE if judged.unreadable else ""
    reason = (
        f"Mistakes are looked for only in inputs of up to {MAX_EXPLAINED_HANDS:,} hands."
        if len(deal) > MAX_EXPLAINED_HANDS
        else "No known mistake gives that number."
    )
    if judged.unreadable:
        return f"{reason} {_UNREADABLE}"
    return f"{reason} Check your program's sorted hands to find the first pair out of order."
