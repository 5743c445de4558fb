"""Read the names in a class list. Unless it is a plain one, show them and ask."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from camelcards.boards.races.class_list import (
    Layout,
    Table,
    evident_layout,
    read_names,
    read_table,
    review,
)
from camelcards.errors import BadRequest
from camelcards.scoring.parser.errors import InvalidInput
from camelcards.scoring.parser.lines import plain_text
from camelcards.text import decode
from camelcards_cli.arguments.input_files import display_name, read_or_fail
from camelcards_cli.output.terminal import WRONG_CALL, confirm, counted, fail, note

_NOT_IN_A_PLAIN_LIST = re.compile(r"[\t,;@|]|  ")


def names_in(
    file: Path, columns: Sequence[str], heading: bool | None, encoding: str | None, yes: bool
) -> list[str]:
    data = read_or_fail(file)
    try:
        text = plain_text(data.decode(encoding).encode() if encoding else data)
        table = read_table(text, headings=[each for each in columns if not each.isdecimal()])
    except LookupError:
        fail(f"There is no encoding called {encoding}. Try utf-8 or windows-1252.", WRONG_CALL)
    except UnicodeError:
        fail(f"{display_name(file)} is not in {encoding}.")
    except InvalidInput:
        fail(f"{display_name(file)} is not text. Save the names as plain text or CSV.")
    except BadRequest as fault:
        fail(str(fault))
    if heading is False:
        table = Table([], table.title + table.rows)
    lines, left_out = read_names(table, _layout(table, columns, heading))
    names, faults, repeats, doubts = review(lines)
    if faults:
        fail("\n".join(faults))
    if left_out:
        note(f"Left out: {'; '.join(left_out)}")
    is_unicode = decode(data).is_unicode
    if not names or (is_unicode and not doubts and not _NOT_IN_A_PLAIN_LIST.search(text)):
        return names

    note(f"Found {counted(len(names), 'name')}:", *(f"  {name}" for name in names), *doubts)
    if not (is_unicode or encoding):
        note("The file is not in Unicode. If letters are wrong, add --encoding, such as cp1250.")
    if repeats:
        advice = "Nobody was entered. Delete a repeat, or add an initial if two share a name."
        fail("\n".join([*repeats, advice]), WRONG_CALL)
    note("To correct them, save them in a file with one on each line.")
    confirm("Enter these players?", yes=yes)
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
