from pathlib import Path
from typing import Annotated

import typer

import camelcards
from camelcards.infra.spreadsheet import hands_csv
from camelcards_cli.arguments.input_files import (
    Paths,
    files_or_fail,
    read_or_fail,
    reporting_faults_in,
)
from camelcards_cli.output.hands import print_hands, print_json_with_hands
from camelcards_cli.output.terminal import (
    WRONG_CALL,
    CsvFlag,
    Format,
    JsonFlag,
    chosen_format,
    fail,
    note,
    print_csv,
    print_json,
)


def score(
    paths: Paths,
    hands: Annotated[bool, typer.Option("--hands", help="Print every hand's ranks too.")] = False,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Score files here, with no server. Several files, or a folder, give a row for each.

    \b
    Examples:
      camelcards score input.txt
      camelcards score - --hands --json < input.txt
      camelcards score inputs/ --csv > answers.csv
    """
    output = chosen_format(as_json, as_csv)
    is_one_file = len(paths) == 1 and not paths[0].is_dir()
    if is_one_file and (hands or output != "csv"):
        _score_one(paths[0], hands, output)
    elif hands:
        fail("--hands needs one file.", WRONG_CALL)
    else:
        from camelcards_cli.output.jobs import print_scored_files, report_faults, score_locally

        rows = list(map(score_locally, files_or_fail(paths)))
        print_scored_files(rows, output)
        report_faults(rows)


def _score_one(file: Path, hands: bool, output: Format) -> None:
    with reporting_faults_in(file):
        scores = camelcards.score(read_or_fail(file))
    if output == "json":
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
    if output == "csv":
        print_csv(hands_csv(scores.hands))
        return
    if hands:
        print_hands(scores.hands)
        print()
    print(f"Part 1: {scores.part1}\nPart 2: {scores.part2}")
