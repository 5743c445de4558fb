"""Parse a list of players' names, typed or pasted from a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from camelcards.boards.races.roster import normalized_name
from camelcards.errors import BadRequest
from camelcards.schemas.names import as_player
from camelcards.schemas.players import MAX_NEW_PLAYERS

_MAX_LINES = 10_000
_MAX_LINE_LENGTH = 10_000
_MAX_TITLE_ROWS = 8
# Also matches a code fence, and the `sep=` line with which Excel declares its delimiter.
_BLANK = re.compile(r"\s*|```\w*|sep=.")
_NAME_HEADING = re.compile(
    r"((full|first|last|given|family|fore|sur|student|pupil|player|team)'?s?[ _]?)?names?:?"
    r"|(student|pupil|player|team)s?:?",
    re.IGNORECASE,
)
# One row. It spans lines only inside a quoted cell, as a spreadsheet writes a line break.
_ROW = re.compile(r'(?:(?<![^\n\t;,])"(?:[^"]|"")*+"(?=[\n\t;,])|.)*+\n')
_BULLET = re.compile(r"(\d{1,4}[.)]|[-*\u2022])\s+")
# A row's number, a date of birth or an email address.
_NOT_A_NAME = re.compile(r"[\d\W]+|\S+@\S+")


class ClassList(NamedTuple):
    """`repeats` were left out, since they differ from an earlier name only in case or spacing."""

    names: list[str]
    repeats: list[str]


def read_class_list(text: str, entered: Iterable[str] = ()) -> ClassList:
    """`entered` are the names already in the race. Raises `BadRequest`, naming the line."""
    found, seen = ClassList([], []), set(map(normalized_name, entered))
    for number, name in _names(text.removeprefix("\ufeff")):
        if not normalized_name(name):
            continue
        try:
            player = as_player(name)
        except ValueError as error:
            raise BadRequest(f"Line {number} of the list: a name {error}.") from None
        (found.repeats if normalized_name(player) in seen else found.names).append(player)
        seen.add(normalized_name(player))
        if len(found.names) > MAX_NEW_PLAYERS:
            raise BadRequest(f"A list may have up to {MAX_NEW_PLAYERS:,} names.")
    return found


def _names(text: str) -> Iterator[tuple[int, str]]:
    lines = list(_lines(text))
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for _, line in lines))
    rows = [(number, _cells(number, line, delimiter)) for number, line in lines]
    first_row, columns = _heading(rows)
    if columns:
        for number, cells in rows[first_row:]:
            yield number, " ".join(filter(None, (cells[i] for i in columns if i < len(cells))))
    elif len(rows) == 1 and len(list(filter(None, rows[0][1]))) > 2:
        yield from ((rows[0][0], cell) for cell in rows[0][1])
    else:
        # "Lovelace, Ada" is one name, and so are the cells of a row.
        separator = ", " if delimiter == "," else " "
        for number, cells in rows[first_row:]:
            named = [cell for cell in cells if cell and not _NOT_A_NAME.fullmatch(cell)]
            yield number, separator.join(named or filter(None, cells))


def _lines(text: str) -> Iterator[tuple[int, str]]:
    number, lines = 1, text.rstrip().splitlines()
    if len(lines) > _MAX_LINES:
        raise BadRequest(f"A list may have up to {_MAX_LINES:,} lines.")
    for row in _ROW.findall("\n".join(lines) + "\n"):
        if not _BLANK.fullmatch(line := row[:-1].replace("\n", " ")):
            yield number, line
        number += row.count("\n")


def _heading(rows: list[tuple[int, list[str]]]) -> tuple[int, list[int]]:
    """The number of rows above the names, and the name columns if there are several columns."""
    for count, (_, cells) in enumerate(rows[:_MAX_TITLE_ROWS], 1):
        columns = [index for index, cell in enumerate(cells) if _NAME_HEADING.fullmatch(cell)]
        names = [index for index in columns if "name" in cells[index].lower()]
        full_names = [index for index in names if "full" in cells[index].lower()]
        # Further down, "Team" or "Player" alone could be somebody's name.
        if names or (columns and count == 1):
            return count, (full_names or names or columns) if len(cells) > 1 else []
    return 0, []


def _cells(number: int, line: str, delimiter: str) -> list[str]:
    if len(line) > _MAX_LINE_LENGTH:
        raise BadRequest(f"Line {number} of the list is too long. Put each name on its own line.")
    bullet = _BULLET.match(line)
    # A row at a time, so that a stray quotation mark cannot swallow the names below it.
    [cells] = csv.reader([line[bullet.end() :] if bullet else line], delimiter=delimiter)
    return [" ".join(cell.split()) for cell in cells]
