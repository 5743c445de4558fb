"""Messages that say what a program did on a small input, and what it should have done."""

import signal
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby

from camelcards.checker.debug.trials import ProgramRun
from camelcards.checker.evidence import explain_win
from camelcards.checker.explanations import explain
from camelcards.checker.findings import CitedHand
from camelcards.checker.number_parser import ANSI_ESCAPE
from camelcards.scoring.parsed_input import ParsedInput
from camelcards.scoring.ranking import rank

_MAX_HANDS_SHOWN = 5
_MAX_QUOTED_LINES = 10
_MAX_QUOTED_LINE_LENGTH = 200

FIXED_HAND_COUNT = (
    "Your program's total is wrong, and on a short input it is many times too high, which hides"
    " the bug. It seems to assume how many hands there are. Have it count them, and try again."
)
NONDETERMINISTIC = (
    "Your program answers differently each time on the same input. Look for a result that depends"
    " on the order of a set or a hash map, on a variable that is never set, or on threads."
)
ROUNDED = "Your program's total is rounded or has a fraction. Add it up and print it as an integer."
NAN = (
    "NaN means that something in the sum is not a number. Look for a bid that is not converted"
    " from text, a sum with no starting value, or an index past the end of a list."
)
OWN_ASSERTION = (
    "One of its own assertions fails. If that checks the example, a known total or the number of"
    " hands, take it out for now, so that debug can look for the bug behind it."
)
WHOLE_INPUT = (
    "That looks like the total of a whole input. debug shortens only a temporary copy of the file"
    " that you give it. If your program opens that file by an absolute path, it still reads the"
    " real one: make the path relative. An input that is pasted or compiled in stays whole too."
)


def trips_over(quirks: list[str]) -> str:
    return (
        f"Your program trips over this in your file: {', and '.join(quirks)}. It does not fail so"
        " on a copy without that. Have it allow for that when it reads, or tidy the file."
    )


def outcome(parsed: ParsedInput, run: ProgramRun) -> str:
    return f"On {_these_hands(parsed)} your program {describe_run(run)}"


def _these_hands(parsed: ParsedInput) -> str:
    count = len(parsed)
    return {1: "this one hand", 2: "these two hands"}.get(count, f"these {count:,} hands")


def wrong_total(parsed: ParsedInput, part: int, got: int, expected: int | None) -> str:
    start = f"On {_these_hands(parsed)} your program prints {got}"
    if expected is None:
        return f"{start}, which is wrong."
    start += f", and the answer is {expected}"
    if len(parsed) > _MAX_HANDS_SHOWN:
        return (
            f"{start}. It was right on the shorter inputs that were tried, so look for what grows"
            " with the input: a sum that overflows, an array of a fixed size, or a comparison"
            " that contradicts itself."
        )
    if len(parsed) == 1:
        return f"{start}, because a lone hand has rank 1 and wins its bid once."
    order = rank(parsed, part).order
    hands = [CitedHand(None, cards) for cards in parsed.subset(order).cards()]
    bids = parsed.bids[order].tolist()
    terms = " + ".join(f"{position} * {bid}" for position, bid in enumerate(bids, 1))
    if len(parsed) > 2:
        rule = f"from the weakest up they are {', '.join(map(str, hands))}."
    elif hands[0] == hands[1]:
        rule = "of two equal hands, the earlier line takes the lower rank."
    else:
        rule = explain_win(part, hands[1], hands[0]).replace(", because", ":", 1)
    message = f"{start}, because {rule} That makes {terms}."
    if len(parsed) == 2 and got == 2 * bids[0] + bids[1]:
        message += " Your total is that of the other order."
    return message


def known_mistake(wrong_totals: Iterable[tuple[ParsedInput, int]], part: int) -> str:
    """Return the catalogue's advice for the first total that points clearly at a mistake or two."""
    for parsed, total in wrong_totals:
        for found in explain(parsed, part, total)[:1]:
            if found.confidence == "likely" or (found.together and len(parsed) >= 500):
                advice = found.advice if found.together else found.advice[:1]
                steps = " Also: ".join(f"{each.mistake} {each.remedy}" for each in advice)
                return f"\n\n{found.confidence.title()} cause: {steps}"
    return ""


def describe_run(run: ProgramRun) -> str:
    """Say how a run ended and what it printed last, in words that follow "your program"."""
    if run.stopped:
        return f"{run.stopped}."
    if not run.status:
        shown = _quote(run.output) or _quote(run.errors)
        return f"prints:\n\n{shown}" if shown else "prints nothing."
    ending = f"fails with exit status {run.status}"
    if run.status < 0:
        with suppress(ValueError):
            ending = f"is ended by {signal.Signals(-run.status).name}"
    shown = _quote(run.errors) or _quote(run.output)
    return f"{ending}. Its last words were:\n\n{shown}" if shown else f"{ending}."


def _quote(printed: str) -> str:
    lines = _shorten_traces(ANSI_ESCAPE.sub("", printed))[-_MAX_QUOTED_LINES:]
    return "\n".join(f"    {line[:_MAX_QUOTED_LINE_LENGTH]}" for line in lines)


def _shorten_traces(printed: str) -> list[str]:
    """Cut long stack traces short, since many languages name the error above them."""
    lines = [line for line in printed.splitlines() if any(map(str.isalnum, line))]
    kept = []
    for is_indented, group in groupby(lines, lambda line: line[0].isspace()):
        block = list(group)
        kept += [*block[:2], "  ...", *block[-2:]] if is_indented and len(block) > 5 else block
    return kept
