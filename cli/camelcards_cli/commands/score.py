from typing import Annotated

import typer

import camelcards
from camelcards_cli.files import InputFile, read_or_fail, reporting_faults_in
from camelcards_cli.hands import print_hands, print_json_with_hands
from camelcards_cli.terminal import JsonFlag, note, print_json


def score(
    file: InputFile,
    hands: Annotated[bool, typer.Option("--hands", help="Print every hand's ranks too.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Score a file here, with no server.

    \b
    Examples:
      camelcards score input.txt
      camelcards score - --hands --json < input.txt
    """
    with reporting_faults_in(file):
        scores = camelcards.score(read_or_fail(file))
    if as_json:
        document = {
            "answers": {"part1": scores.part1, "part2": scores.part2},
            "hand_count": len(scores.hands),
            "warnings": scores.warnings,
        }
        if hands:
            print_json_with_hands(document, scores.hands)
        else:
            print_json(document)
        return
    note(*(f"Warning: {warning}" for warning in scores.warnings))
    if hands:
        print_hands(scores.hands)
        print()
    print(f"Part 1: {scores.part1}\nPart 2: {scores.part2}")
