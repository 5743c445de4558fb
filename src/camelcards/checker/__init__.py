"""Check an answer or a ranking, and explain a wrong one. The right total is never revealed."""

from collections.abc import Sequence

from camelcards.checker.explanations import MAX_EXPLAINED_HANDS, explain
from camelcards.checker.findings import Check, Direction, Explanation
from camelcards.checker.ranking_check import RankingCheck, check_ranking
from camelcards.scoring.parsed_input import ParsedInput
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
    parsed = parse_input(text_or_bytes)
    checked = check_ranking(parsed, part, ranking, answer)
    direction: Direction | None = None
    explanations: list[Explanation] = []
    if answer is None:
        correct, summary = checked.misordered is None, _ranking_summary(checked)
    elif answer == (right := rank(parsed, part).total):
        correct, summary = True, f"That is the right answer. {_right_answer_note(checked)}"
    else:
        correct, direction = False, "too_low" if answer < right else "too_high"
        order = checked.ranking.order if checked.ranking else None
        explanations = explain(parsed, part, answer, order)
        next_step = _wrong_answer_note(parsed, answer, checked, explanations)
        summary = f"That answer is {direction.replace('_', ' ')}. {next_step}"
    description = f" Your hands were read {checked.ranking.description}." if checked.ranking else ""
    message = summary.strip() + description
    return Check(correct, direction, explanations, checked.misordered, message, checked.unreadable)


def _ranking_summary(checked: RankingCheck) -> str:
    if checked.ranking is None:
        return _UNREADABLE
    if checked.misordered:
        return "The ranking is wrong."
    if checked.ranking.strongest_first:
        return (
            "The ranking is right, if it is reversed before it is paid. If your total is wrong,"
            f" {_FAULT_IS_IN_THE_SUM}"
        )
    return f"The ranking is right. If your total is wrong, {_FAULT_IS_IN_THE_SUM}"


def _right_answer_note(checked: RankingCheck) -> str:
    if checked.unreadable:
        return _UNREADABLE
    return "But the ranking has a fault." if checked.misordered else ""


def _wrong_answer_note(
    parsed: ParsedInput, answer: int, checked: RankingCheck, explanations: list[Explanation]
) -> str:
    if checked.ranking is None:
        return _note_without_ranking(parsed, checked, explanations)
    if checked.misordered is None:
        if any("other_parts_total" in each.mistakes for each in explanations):
            return "Your ranking is right, but that total does not come from it."
        return f"Your ranking is right, so {_FAULT_IS_IN_THE_SUM}"
    if parsed.total(checked.ranking.order) == answer:
        return "It is what your ranking pays, so your sum is sound and the fault is in the ranking."
    if explanations or not checked.misordered.hands:
        return ""
    return (
        "Your ranking has a fault, and does not add up to that total either: the two come from"
        " different runs, or the sum has a fault of its own."
    )


def _note_without_ranking(
    parsed: ParsedInput, checked: RankingCheck, explanations: list[Explanation]
) -> str:
    if explanations:
        return _UNREADABLE if checked.unreadable else ""
    reason = (
        f"Mistakes are looked for only in inputs of up to {MAX_EXPLAINED_HANDS:,} hands."
        if len(parsed) > MAX_EXPLAINED_HANDS
        else "No known mistake gives that number."
    )
    if checked.unreadable:
        return f"{reason} {_UNREADABLE}"
    return f"{reason} Check your program's sorted hands to find the first pair out of order."
