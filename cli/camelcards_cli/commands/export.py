from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from camelcards_cli.filters import takes_filters
from camelcards_cli.terminal import WRONG_CALL, counted, fail, note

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
    from camelcards_cli.exporting import export_csv, export_parquet
    from camelcards_cli.remote import connected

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
