"""Say what a program did on a small input, and what it should have done."""

import signal
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby

from camelcards.checker.citing import why_it_wins
from camelcards.checker.debug.trials import ProgramRun
from camelcards.checker.explaining import explain
from camelcards.checker.findings import CitedHand
from camelcards.scoring.parsed_input import Deal, decode_hands
from camelcards.scoring.ranking import rank
from camelcards.scoring.rules import PARTS

_MOST_HANDS_ADDED_UP = 5
_LAST_ERROR_LINES = 10
_LONGEST_ERROR_LINE = 200


def these_hands(deal: Deal) -> str:
    return {1: "this one hand", 2: "these two hands"}.get(len(deal), f"these {len(deal):,} hands")


def wrong_total(deal: Deal, part: int, got: int, expected: int | None) -> str:
    start = f"On {these_hands(deal)} your program prints {got}"
    if expected is None:
        return f"{start}, which is wrong."
    start += f", and the answer is {expected}"
    if len(deal) > _MOST_HANDS_ADDED_UP:
        return (
            f"{start}. It was right on the shorter inputs that were tried, so look for what grows"
            " with the input: a sum that overflows, an array of a fixed size, or a comparison"
            " that contradicts itself."
        )
    if len(deal) == 1:
        return f"{start}, because a lone hand has rank 1 and wins its bid once."
    order = rank(deal, PARTS[part]).order
    hands = [CitedHand(None, cards) for cards in decode_hands(deal.codes[order]).astype(str)]
    bids = deal.bids[order].tolist()
    terms = " + ".join(f"{place} * {bid}" for place, bid in enumerate(bids, 1))
    if len(deal) > 2:
        rule = f"from the weakest up they are {', '.join(map(str, hands))}."
    elif hands[0] == hands[1]:
        rule = "of two equal hands, the earlier line takes the lower rank."
    else:
        rule = why_it_wins(PARTS[part], hands[1], hands[0]).replace(", because", ":", 1)
    message = f"{start}, because {rule} That makes {terms}."
    if len(deal) == 2 and got == 2 * bids[0] + bids[1]:
        message += " Your total is that of the other order."
    return message


def known_mistake(wrong_totals: Iterable[tuple[Deal, int]], part: int) -> str:
    """The catalogue's advice for the first total that points clearly at a mistake or two."""
    for deal, total in wrong_totals:
        for found in explain(deal, part, total)[:1]:
            if found.confidence == "likely" or (found.together and len(deal) >= 500):
                advice = found.advice if found.together else found.advice[:1]
                steps = " Also: ".join(f"{each.mistake} {each.remedy}" for each in advice)
                return f"\n\n{found.confidence.title()} cause: {steps}"
    return ""


def how_it_ended(run: ProgramRun) -> str:
    """To follow "your program"."""
    ending = f"fails with exit status {run.status}"
    if run.status < 0:
        with suppress(ValueError):
            ending = f"is ended by {signal.Signals(-run.status).name}"
    if lines := _telling_lines(run.errors)[-_LAST_ERROR_LINES:]:
        shown = "\n".join(f"    {line[:_LONGEST_ERROR_LINE]}" for line in lines)
        return f"{ending}. Its last words were:\n\n{shown}"
    return f"{ending}."


def _telling_lines(errors: str) -> list[str]:
    """Only the ends of a stack trace, since many languages name the error above it."""
    lines = [line for line in errors.splitlines() if any(map(str.isalnum, line))]
    kept = []
    for is_indented, stretch in groupby(lines, lambda line: line[0].isspace()):
        block = list(stretch)
        kept += [*block[:2], "  ...", *block[-2:]] if is_indented and len(block) > 5 else block
    return kept
