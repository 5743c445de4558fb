"""`list`, `export` and `delete`, which choose stored jobs by the same filters."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from camelcards_cli.options import takes_filters
from camelcards_cli.terminal import (
    WRONG_CALL,
    CsvFlag,
    JsonFlag,
    YesFlag,
    chosen_format,
    counted,
    fail,
    note,
)

if TYPE_CHECKING:
    from camelcards.client import Filters

# Not a list of allowed suffixes, because scripts write CSV to names like jobs.tmp and /dev/stdout.
_OTHER_FORMATS = {
    *(".xls", ".xlsb", ".xlsm", ".xlsx", ".ods", ".numbers", ".tsv", ".tab"),
    *(".json", ".jsonl", ".ndjson", ".xml", ".yaml", ".yml", ".toml"),
    *(".doc", ".docx", ".htm", ".html", ".md", ".odt", ".pdf"),
    *(".arrow", ".avro", ".feather", ".h5", ".hdf5", ".orc", ".parq", ".pq", ".pickle", ".pkl"),
    *(".db", ".duckdb", ".sql", ".sqlite", ".sqlite3", ".dta", ".rds", ".sav"),
    *(".7z", ".bz2", ".gz", ".lz4", ".tar", ".tgz", ".xz", ".zip", ".zst"),
}


@takes_filters
def list_jobs(filters: "Filters", as_json: JsonFlag = False, as_csv: CsvFlag = False) -> None:
    """Print the stored jobs that match all the filters, newest first.

    \b
    Examples:
      camelcards list --run monday --status failed
      camelcards list --name day7 --created-after 2026-12-07T06:00Z --json
    """
    from camelcards_cli.api_client import connected
    from camelcards_cli.export_files import STANDARD_OUTPUT, export_csv
    from camelcards_cli.output.jobs import print_jobs

    output = chosen_format(as_json, as_csv)
    with connected() as client:
        if output == "csv":
            export_csv(client, "jobs", filters, STANDARD_OUTPUT)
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

    It is CSV, or Parquet if FILE ends in .parquet. FILE is written only once the export is whole.

    \b
    Examples:
      camelcards export jobs jobs.csv
      camelcards export hands hands.parquet --run monday
    """
    from camelcards_cli.api_client import connected
    from camelcards_cli.export_files import export_csv, export_parquet

    if file.suffix.lower() in _OTHER_FORMATS:
        fail(
            f"{file}: export does not write {file.suffix} files. End the name in .csv, which"
            " spreadsheets open, or in .parquet.",
            WRONG_CALL,
        )
    is_parquet = file.suffix.lower() == ".parquet"
    if is_parquet and not find_spec("pyarrow"):
        fail("Parquet needs the extra parquet. In a clone: pip install '.[parquet]'")
    with connected() as client:
        try:
            rows = (export_parquet if is_parquet else export_csv)(client, table, filters, file)
        except BrokenPipeError:
            raise
        except OSError as error:
            fail(f"{file}: {error.strerror or error}.")
    note(f"Exported {counted(rows, table.removesuffix('s'))}.")


@takes_filters
def delete(filters: "Filters", yes: YesFlag = False) -> None:
    """Delete the jobs that match all the filters, with their inputs and hands.

    It says how many there are, and asks first. A race's jobs are kept.

    \b
    Examples:
      camelcards delete --run monday
      camelcards delete --status failed --created-before 2026-12-01T00:00Z --yes
    """
    from camelcards_cli.api_client import connected

    if not filters.as_parameters():
        fail("Say which jobs to delete, with at least one filter. See --help.", WRONG_CALL)
    with connected() as client:
        if not yes:
            matches = client.count_jobs(filters)
            if not (count := matches.jobs - matches.in_races):
                print(
                    "Only a race's jobs match, which are kept."
                    if matches.jobs
                    else "No job matches."
                )
                return
            typer.confirm(f"Delete {counted(count, 'job')} for good?", abort=True, err=True)
            # Spare the jobs that arrived while the prompt was open: they were not in the count.
            filters = filters.as_of(matches.counted_at)
        done = client.delete_jobs(filters)
    print(f"Deleted {counted(done.deleted, 'job')}.")
    if done.kept:
        print(f"Kept {counted(done.kept, 'job')} that a race needs.")
