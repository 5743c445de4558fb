"""`list`, `export` and `delete`, which choose stored jobs by the same filters."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from camelcards_cli.arguments.options import takes_filters
from camelcards_cli.output.terminal import (
    WRONG_CALL,
    CsvFlag,
    JsonFlag,
    YesFlag,
    chosen_format,
    confirm_destruction,
    counted,
    fail,
    note,
)
from camelcards_cli.remote.api_client import connected

if TYPE_CHECKING:
    from camelcards.client import Filters


@takes_filters
def list_jobs(filters: "Filters", as_json: JsonFlag = False, as_csv: CsvFlag = False) -> None:
    """Print the stored jobs that match all the filters, newest first.

    \b
    Examples:
      camelcards list --run monday --status failed
      camelcards list --name day7 --created-after 2026-12-07T06:00Z --json
    """
    from camelcards_cli.output.jobs import print_jobs
    from camelcards_cli.remote.export_files import STANDARD_OUTPUT, export_to

    output = chosen_format(as_json, as_csv)
    with connected() as client:
        if output == "csv":
            export_to(STANDARD_OUTPUT, client, "jobs", filters, client.count_jobs(filters))
        elif (jobs := list(client.jobs(filters))) or output == "json":
            print_jobs(jobs, output)
        else:
            note("No job matches.")


@takes_filters
def export(
    filters: "Filters",
    table: Annotated[Literal["jobs", "hands"], typer.Argument(metavar="jobs|hands")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Or - for standard output.")],
) -> None:
    """Save a row for each job that matches the filters, or for each of their hands.

    FILE ends in .csv or .parquet. It is written only once the export is whole, and not at all if
    nothing matches. It replaces any file but an input.

    \b
    Examples:
      camelcards export jobs jobs.csv
      camelcards export hands hands.parquet --run monday
    """
    from camelcards_cli.remote.export_files import (
        STANDARD_OUTPUT,
        export_to,
        is_an_input,
        is_parquet,
    )

    if not (is_parquet(file) or file.suffix.lower() == ".csv" or file == STANDARD_OUTPUT):
        fail(
            f"{file}: End the name in .csv, which spreadsheets open, or in .parquet."
            " For standard output, write -.",
            WRONG_CALL,
        )
    if is_an_input(file):
        fail(f"{file} is an input, which an export would replace. Choose another name.", WRONG_CALL)
    if is_parquet(file) and not find_spec("pyarrow"):
        fail("Parquet needs the extra parquet. In a clone: pip install '.[parquet]'")
    with connected() as client:
        matches = client.count_jobs(filters)
        if not getattr(matches, table):
            cause = "No job that matches has succeeded" if matches.jobs else "No job matches"
            fail(f"{cause}, so nothing was written.")
        try:
            rows = export_to(file, client, table, filters, matches)
        except BrokenPipeError:
            raise
        except OSError as error:
            fail(f"{file}: {error.strerror or error}.")
        if table == "hands" and not filters.status:
            succeeded = filters.as_of(matches.counted_at).model_copy(update={"status": "succeeded"})
            if (others := matches.jobs - client.count_jobs(succeeded).jobs) > 0:
                note(f"Left out, as failed or unfinished: {counted(others, 'job')}.")
    note(f"Exported {counted(rows, table.removesuffix('s'))}.")


@takes_filters
def delete(filters: "Filters", yes: YesFlag = False) -> None:
    """Delete the jobs that match all the filters, with their inputs and hands.

    It says how many there are, and asks first. Jobs on a board are kept, unless you give --board
    or --player. A race's jobs are always kept.

    \b
    Examples:
      camelcards delete --run monday
      camelcards delete --status failed --created-before 2026-12-01T00:00Z --yes
    """
    if not filters.as_parameters():
        fail("Say which jobs to delete, with at least one filter. See --help.", WRONG_CALL)
    with connected() as client:
        matches = client.count_jobs(filters)
        if not (count := matches.jobs - matches.kept):
            print(
                "Only jobs on boards match, which are kept." if matches.jobs else "No job matches."
            )
            return
        confirm_destruction(f"This deletes {counted(count, 'job')}, inputs and hands too.", yes=yes)
        # Jobs that arrive after the count are spared, since nobody agreed to delete them.
        done = client.delete_jobs(filters.as_of(matches.counted_at))
    print(f"Deleted {counted(done.deleted, 'job')}.")
    if done.kept:
        print(f"Kept {counted(done.kept, 'job')} on boards. --board deletes a winnings board's.")
