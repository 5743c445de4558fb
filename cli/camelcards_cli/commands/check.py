from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import camelcards
from camelcards.checker.findings import Advice, Explanation
from camelcards.scoring.parsed_input import MAX_BYTES
from camelcards_cli.arguments.input_files import (
    STANDARD_INPUT,
    InputFile,
    read_or_fail,
    reporting_faults_in,
)
from camelcards_cli.arguments.options import answer_option
from camelcards_cli.output.terminal import (
    FAILURE,
    WRONG_CALL,
    JsonFlag,
    fail,
    print_json,
    print_paragraphs,
)


def check(
    file: InputFile,
    part: Annotated[int, typer.Option(min=1, max=2, help="Which part of the puzzle.")],
    answer: Annotated[int | None, answer_option("The total that your program gives.")] = None,
    ranking: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="What your program prints to show its sorted hands."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say whether your answer is right, and if not, why.

    It never shows the right answer, and needs no server.

    \b
    Examples:
      camelcards check input.txt --part 2 --answer 250964151
      python mine.py | camelcards check input.txt --part 2 --ranking -
    """
    if answer is None and ranking is None:
        fail("Give --answer, --ranking, or both.", WRONG_CALL)
    if file == ranking == STANDARD_INPUT:
        fail("Only one of the input and the ranking can be standard input.", WRONG_CALL)
    listed = read_or_fail(ranking) if ranking else None
    if listed and len(listed) > MAX_BYTES:
        fail(f"{ranking}: The ranking is larger than {MAX_BYTES >> 20} MiB.")
    with reporting_faults_in(file):
        result = camelcards.check(read_or_fail(file), part=part, answer=answer, ranking=listed)

    if as_json:
        print_json(asdict(result))
    else:
        paragraphs = [result.message]
        for explanation in result.explanations:
            paragraphs += _paragraphs_for(explanation)
        if result.misordered:
            paragraphs.append(result.misordered.message)
        elif not (result.correct or result.explanations or ranking):
            paragraphs.append(
                "Print them to a file and add --ranking FILE, or let `camelcards debug`"
                " run your program and find the bug."
            )
        print_paragraphs(*paragraphs)
    if not result.correct:
        raise typer.Exit(FAILURE)


def _paragraphs_for(explanation: Explanation) -> list[str]:
    first, *others = explanation.advice
    lead = f"{explanation.confidence.title()}:"
    if explanation.together:
        return _steps(f"{lead} two mistakes together.", first) + _steps("And:", others[0])
    steps = _steps(lead, first)
    steps += [f"Or, with the same total: {each.mistake} {each.remedy}" for each in others]
    if unnamed := len(explanation.mistakes) - len(explanation.advice):
        steps.append(f"{unnamed} other mistakes give the same total on this input.")
    return steps


def _steps(lead: str, advice: Advice) -> list[str]:
    return [f"{lead} {advice.mistake}", f"Example: {advice.example}", f"Remedy: {advice.remedy}"]
