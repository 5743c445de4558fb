"""Read the names in a class list. In any doubt, stop and say which option settles it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from camelcards.boards.races.class_list import Layout, Table, evident_layout, read_names, read_table
from camelcards.errors import BadRequest
from camelcards.scoring.parser.errors import InvalidInput
from camelcards.scoring.parser.lines import plain_text
from camelcards.text import decode
from camelcards_cli.arguments.input_files import display_name, read_or_fail
from camelcards_cli.output.terminal import WRONG_CALL, fail, note

_NAMES_SHOWN = 5


def names_in(
    file: Path, columns: Sequence[str], heading: bool | None, encoding: str | None
) -> list[str]:
    data = read_or_fail(file)
    try:
        text = plain_text(data.decode(encoding).encode() if encoding else data)
        table = read_table(text, headings=[each for each in columns if not each.isdecimal()])
        if heading is False:
            table = table._replace(title=[], rows=table.title + table.rows)
        layout = _layout(table, columns, heading)
        names, repeats = read_names(table, layout)
    except LookupError:
        fail(f"There is no encoding called {encoding}. Try utf-8 or windows-1252.", WRONG_CALL)
    except UnicodeError:
        fail(f"{display_name(file)} is not in {encoding}.")
    except InvalidInput:
        fail(f"{display_name(file)} is not text. Save the names as plain text or CSV.")
    except BadRequest as fault:
        fail(str(fault))
    if not (encoding or decode(data).is_unicode):
        _check_letters(file, names)
    if skipped := [*table.title, *table.rows[: layout.has_heading]]:
        left_out = "; ".join(", ".join(filter(None, row.cells)) for row in skipped)
        note(f"Left out as a heading: {left_out}")
    if repeats:
        note(f"Repeated, and entered once: {'; '.join(repeats)}")
    return names


def _layout(table: Table, columns: Sequence[str], heading: bool | None) -> Layout:
    evident = evident_layout(table)
    chosen = [_find_column(table, each) for each in columns] or evident.columns
    if table.rows and not chosen:
        _list_columns(table, "The list has several columns, so nobody was entered.")
    if heading is None:
        heading = evident.has_heading or not all(map(str.isdecimal, columns))
    return Layout(chosen, heading)


def _find_column(table: Table, wanted: str) -> int:
    found = [
        column
        for column in table.samples()
        if wanted == str(column + 1) or wanted.casefold() == table.rows[0].cell(column).casefold()
    ]
    if len(found) != 1:
        _list_columns(table, f"The list has {'more than one' if found else 'no'} column {wanted}.")
    return found[0]


def _list_columns(table: Table, cause: str) -> NoReturn:
    columns = [f"  {at + 1}: {' | '.join(cells)}" for at, cells in table.samples().items()]
    advice = (
        "Choose the names with --column, by heading or number. Repeat it to join several columns."
        "\nAdd --heading if the first row is not a player."
    )
    fail("\n".join([cause, *columns, advice]), WRONG_CALL)


def _check_letters(file: Path, names: Sequence[str]) -> None:
    """Question names that read differently in Windows-1250, where Windows-1252's £ is Ł."""
    doubtful = [
        name
        for name in names
        if name.encode("cp1252", "replace").decode("cp1250", "replace") != name
    ]
    advice = (
        f"In windows-1252 it has: {'; '.join(doubtful[:_NAMES_SHOWN])}"
        "\nIf that is right, add --encoding windows-1252. If not, give its own, such as"
        " windows-1250, or save it as CSV UTF-8."
    )
    if not all(each.isascii() or each.isalpha() for each in "".join(doubtful)):
        fail(f"{display_name(file)} is not in UTF-8, so nobody was entered.\n{advice}", WRONG_CALL)
    # Only a note: Muñoz and Hélène are such names, and scripts have always enrolled them.
    if doubtful:
        note(f"{display_name(file)} is not in UTF-8. {advice}")
