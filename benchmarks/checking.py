"""The time of a check, how often `check` and `debug` find a bug, and how often they err."""

import json
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import mean, median

import camelcards
from benchmarks import inputs, plain
from benchmarks.common import compare, report, seconds
from camelcards.checker.debug import debug
from camelcards.checker.mistakes import candidate_pairs, catalogue
from camelcards.checker.simulator import Simulator
from camelcards.scoring.parser import parse_input
from camelcards.scoring.rules import PARTS
from tests.support import printout_generator
from tests.support.buggy import Solver, fewest_hands_to_fail, program_of


def measure(wrong_answers: Path | None = None) -> None:
    """Explain wrong answers, read printouts and debug buggy solvers."""
    texts = inputs.realistic(20)
    python = median(seconds(plain.score, text) for text in texts)
    for part in PARTS:
        tried = f"{len(catalogue(part))} mistakes, {len(candidate_pairs(part)):,} pairs"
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
    _read_printouts()
    _debug_every_solver()
    if wrong_answers:
        _explain_all(wrong_answers)


def _chance_of_a_match(text: str, part: int) -> float:
    """The exact share of the totals within 0.5% of the right one that the search explains."""
    simulator, right = Simulator(parse_input(text), PARTS[part]), inputs.answers(text)[part - 1]
    candidates = [*([mistake] for mistake in catalogue(part)), *candidate_pairs(part)]
    margin = right // 200
    near = {total for total in map(simulator.total, candidates) if 0 < abs(total - right) <= margin}
    return len(near) / (2 * margin)


def _read_printouts() -> None:
    for size in (200, 5):
        outcomes, complete = Counter(), Counter()
        for seed in range(10_000, 11_000):
            case = printout_generator.generate_printout(seed, sizes=[size])
            result = camelcards.check(case.text, part=case.part, ranking=case.printed)
            outcome = printout_generator.outcome(case, result)
            outcomes[outcome] += 1
            complete[outcome] += case.is_complete
        report(
            f"Printouts of {size} hands",
            f"{outcomes.total():,}, {complete.total():,} of them whole",
        )
        compare(
            "percent of the whole that are read",
            100 * complete["read"] / complete.total(),
            at_least=90,
        )
        report("misjudged", str(outcomes["misjudged"]))


def _debug_every_solver() -> None:
    text, runs, smallest = camelcards.generate(seed=7), [], 0
    for part in PARTS:
        for mistake in catalogue(part):
            solver = Solver(part, mistake.id)
            found = debug(text.encode(), part, program_of(solver))
            if not found.correct:
                runs.append(found.runs)
                smallest += len((found.input or "").splitlines()) == fewest_hands_to_fail(
                    solver, text
                )
    report(f"debug on {len(runs)} buggy solvers", f"at most {max(runs)} runs")
    compare("percent that reach their smallest input", 100 * smallest / len(runs), at_least=95)
    compare("median runs", median(runs), at_most=40)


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
