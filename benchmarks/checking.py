"""What a check costs, how often it explains a wrong total, and how often it does so by chance."""

import json
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import mean, median

import camelcards
from benchmarks import inputs, plain
from benchmarks.common import compare, report, seconds
from camelcards.scoring.checking.mistakes import catalogue, pairs_worth_trying
from camelcards.scoring.checking.simulating import Simulator
from camelcards.scoring.reading import read_deal
from camelcards.scoring.rules import PARTS


def measure(wrong_answers: Path | None) -> None:
    texts = inputs.realistic(20)
    python = median(seconds(plain.score, text) for text in texts)
    for part in PARTS:
        tried = f"{len(catalogue(part))} mistakes, {len(pairs_worth_trying(part)):,} pairs"
        # A near miss that nothing explains is the slowest check there is.
        cost = median(
            seconds(
                partial(camelcards.check, part=part, answer=inputs.answers(text)[part - 1] + 7),
                text,
            )
            for text in texts
        )
        report(f"Part {part}: {tried}", f"{cost * 1000:.0f} ms")
        compare("over a plain-Python scoring", cost / python, at_most=50)
        chance = mean(_chance_of_a_match(text, part) for text in texts)
        compare("percent of totals within 0.5% that are explained", 100 * chance, at_most=1)
    if wrong_answers:
        _explain_all(wrong_answers)


def _chance_of_a_match(text: str, part: int) -> float:
    """Exact, not sampled: every total that the search can explain is counted."""
    simulator, right = Simulator(read_deal(text), PARTS[part]), inputs.answers(text)[part - 1]
    candidates = [*([mistake] for mistake in catalogue(part)), *pairs_worth_trying(part)]
    reach = right // 200
    near = {total for total in map(simulator.total, candidates) if 0 < abs(total - right) <= reach}
    return len(near) / (2 * reach)


def _explain_all(listing: Path) -> None:
    cases, found = json.loads(listing.read_text()), Counter()
    for case in cases:
        content = (listing.parent / "inputs" / case["file"]).read_bytes()
        result = camelcards.check(content, part=case["part"], answer=case["wrong"])
        found.update(explanation.confidence for explanation in result.explanations[:1])
    report(
        f"Of {len(cases)} wrong totals", f"{found['likely']} likely, {found['possible']} possible"
    )
    compare("percent explained", 100 * found.total() / len(cases), at_least=45)
