"""Print a list of records, such as a whole board, holding one record at a time."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from camelcards.infra.spreadsheet import records_csv
from camelcards_cli.output.terminal import Format, print_csv, print_table

if TYPE_CHECKING:
    from pydantic import BaseModel

# A token is part of its link, a name repeats another column, and metadata is too wide.
_NOT_IN_A_TABLE = ("token", "name", "metadata")


def print_records(records: Iterable["BaseModel"], fields: Sequence[str], output: Format) -> None:
    """Print the records whole as JSON, or their `fields` as CSV or as a table."""
    documents = (record.model_dump(mode="json") for record in records)
    if output == "csv":
        print_csv(records_csv(records, fields))
    elif output == "json":
        separator = "[\n"
        for document in documents:
            print(separator, json.dumps(document, indent=2).replace("\n", "\n  "), sep="  ", end="")
            separator = ",\n"
        print("[]" if separator == "[\n" else "\n]")
    else:
        shown = [field for field in fields if field not in _NOT_IN_A_TABLE]
        headings = [field.replace("_", " ").capitalize() for field in shown]
        rows = ([document[field] for field in shown] for document in documents)
        print_table(headings, rows, hide_if_empty=["Display name"])
