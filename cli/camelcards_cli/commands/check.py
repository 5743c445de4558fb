from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import camelcards
from camelcards.scoring.reading.limits import MAX_BYTES
from camelcards_cli.answers import answer_option
from camelcards_cli.files import STANDARD_INPUT, InputFile, read_or_fail, reporting_faults_in
from camelcards_cli.terminal import (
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
        typer.Option(metavar="FILE", help="Your program's sorted hands, weakest first."),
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
        paragraphs = [result.message, *result.explanations]
        if result.misordered:
            paragraphs.append(result.misordered.message)
        elif not (result.correct or result.explanations or ranking):
            paragraphs.append("Print them to a file, weakest first, and add --ranking FILE.")
        print_paragraphs(*paragraphs)
    if not result.correct:
        raise typer.Exit(FAILURE)
