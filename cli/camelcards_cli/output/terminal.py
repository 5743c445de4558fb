"""Print results to standard output, and everything else to standard error."""

import io
import json
import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Annotated, Literal, NoReturn

import typer
from rich.cells import cell_len

from camelcards.text import UNSAFE_CHARACTER

FAILURE = 1
WRONG_CALL = 2
INTERRUPTED = 130
_TABLE_BYTES_IN_MEMORY = 1024 * 1024

Format = Literal["text", "json", "csv"]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
CsvFlag = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
YesFlag = Annotated[
    bool, typer.Option("--yes", "-y", help="Do not ask first. Needed if there is no terminal.")
]

# A character that the terminal's code page lacks is escaped, as on standard error.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")


def chosen_format(as_json: bool, as_csv: bool) -> Format:
    if as_json and as_csv:
        fail("Choose one of --json and --csv.", WRONG_CALL)
    return "json" if as_json else "csv" if as_csv else "text"


def printable(text: object) -> str:
    """Escape control characters, so that users' text cannot send commands to the terminal."""
    return UNSAFE_CHARACTER.sub(lambda found: ascii(found[0])[1:-1], str(text))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def note(*lines: object) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def fail(message: str, status: int = FAILURE) -> NoReturn:
    note(*message.split("\n"))
    raise typer.Exit(status)


def confirm_destruction(*what_will_go: str, yes: bool) -> None:
    """Say what will go, and end the command unless `--yes` or a person at a terminal agrees."""
    note(*what_will_go)
    confirm("This cannot be undone. Go on?", yes=yes)


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        fail("Nothing was changed, since there is no terminal to ask at. Add --yes.", WRONG_CALL)
    typer.confirm(question, abort=True, err=True)


def print_paragraphs(*paragraphs: object) -> None:
    print("\n\n".join(textwrap.fill(printable(paragraph), 88) for paragraph in paragraphs))


def print_json(document: object) -> None:
    """Print plain values and pydantic models, in any nesting."""
    json.dump(document, sys.stdout, indent=2, default=lambda model: model.model_dump(mode="json"))
    print()


def print_csv(chunks: Iterable[str]) -> None:
    # Written as bytes, so that the locale and Windows' newline translation change nothing.
    sys.stdout.buffer.writelines(chunk.encode() for chunk in chunks)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], hide_if_empty: Collection[str] = ()
) -> None:
    """Print aligned columns, never wrapped or cut, so that they can be piped. Numbers go right.

    The widths depend on every row, so a long table waits in a temporary file. Rich's table would
    hold it in memory, and take seconds for a few thousand rows.
    """
    widths, numeric = [0] * len(headings), set[int]()
    with SpooledTemporaryFile(_TABLE_BYTES_IN_MEMORY) as saved:
        for row in rows:
            cells = list(map(_cell, row))
            widths = list(map(max, widths, map(_width, cells)))
            numeric.update(at for at, value in enumerate(row) if type(value) in (int, float))
            saved.write(json.dumps(cells).encode() + b"\n")
        columns = {
            at: max(widths[at], len(heading))
            for at, heading in enumerate(headings)
            if widths[at] or heading not in hide_if_empty
        }
        saved.seek(0)
        for line in chain([headings], map(json.loads, saved)):
            padded = (_pad(line[at], width, at in numeric) for at, width in columns.items())
            print("  ".join(padded).rstrip())


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case datetime():
            return f"{value:%F %R} UTC"
        case list():
            return printable(" ".join(value))
    return printable(value)


def _pad(cell: str, width: int, to_the_right: bool) -> str:
    gap = " " * (width - _width(cell))
    return gap + cell if to_the_right else cell + gap


def _width(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)
