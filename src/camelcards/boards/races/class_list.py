"""Read a class list, typed or pasted from a spreadsheet.

Its other columns may hold passwords or dates of birth, and names go on a public board. So a
column is used only if a person chose it, or if its heading leaves no doubt.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from camelcards.errors import BadRequest
from camelcards.schemas.names import as_player, normalized_name
from camelcards.schemas.players import MAX_NEW_PLAYERS
from camelcards.text import read_row

_MAX_LINES = 10_000
_MAX_LINE_LENGTH = 10_000
_MAX_COLUMNS = 200
_MAX_LINES_IN_A_ROW = 50
_MAX_TITLE_ROWS = 8
_SAMPLES = 3
# Also matches a code fence, and the `sep=` line with which Excel declares its delimiter.
_BLANK = re.compile(r"\s*|```\w*|sep=.")
_NAME_HEADING = re.compile(
    r"((?P<given>first|given|fore|vor)|(?P<family>last|family|sur|nach)|(?P<full>full)"
    r"|student|pupil|player|team|user)?('?s)?[ _]?names?:?",
    re.IGNORECASE,
)
_PLAYER_HEADING = re.compile(r"(student|pupil|player|team)s?:?", re.IGNORECASE)
_BULLET = re.compile(r"(\d{1,4}[.)]|[-*\u2022])\s+")
# Lines that list several people: an email's recipients, and "Ada, Alan, Grace".
_RECIPIENT = re.compile(r"\s*+([^<>]++)<[^<>@]++@[^<>]++>\s*+[;,]?")
_RECIPIENTS = re.compile(rf"(?:{_RECIPIENT.pattern})++\s*")
_TYPED_NAMES = re.compile(r'(?:[^,;\t"@\d]++[,;] ){2,}+[^,;\t"@\d]++')
_EMAIL_ADDRESS = re.compile(r"[^@]+@[^@.]+\.[^@]+")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    """`title` is the rows above the heading. `has_typed_commas`: it is like "Lovelace, Ada"."""

    title: list[Row]
    rows: list[Row]
    has_typed_commas: bool

    def samples(self) -> dict[int, list[str]]:
        """The first few values of each column that has any."""
        found: dict[int, list[str]] = {}
        for row in self.rows:
            for column, cell in enumerate(row.cells):
                if cell and len(found.setdefault(column, [])) < _SAMPLES:
                    found[column].append(cell)
        return dict(sorted(found.items()))


class Layout(NamedTuple):
    """`columns` are joined in this order to make a name. They count from 0."""

    columns: Sequence[int]
    has_heading: bool


class ClassList(NamedTuple):
    """`repeats` were left out, since they could pass for an earlier name."""

    names: list[str]
    repeats: list[str]


def read_table(text: str, headings: Sequence[str] = ()) -> Table:
    """It starts at the row with a known heading, or with one of `headings`, if there is one."""
    lines = list(_lines(text.removeprefix("\ufeff")))
    if len(lines) == 1 and _TYPED_NAMES.fullmatch(lines[0][1]):
        lines = [(lines[0][0], name) for name in re.split("[,;] ", lines[0][1])]
    texts = [line for _, line in lines]
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in texts))
    commas = [line.count(",") for line in texts]
    has_typed_commas = delimiter == "," and commas == [line.count(", ") for line in texts]
    if has_typed_commas and max(commas, default=0) == 1 and _is_one_column(texts):
        delimiter = "\t"
    rows = [row for row in _rows(lines, delimiter) if any(row.cells)]
    wanted = {heading.casefold() for heading in headings}
    for start, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if any(_NAME_HEADING.fullmatch(cell) or cell.casefold() in wanted for cell in row.cells):
            return Table(rows[:start], rows[start:], has_typed_commas)
    return Table([], rows, has_typed_commas)


def evident_layout(table: Table) -> Layout:
    """It has no columns if there is any doubt about them."""
    first_row = dict(enumerate(table.rows[0].cells if table.rows else []))
    names = {
        at: match for at, cell in first_row.items() if (match := _NAME_HEADING.fullmatch(cell))
    }
    players = [at for at, cell in first_row.items() if _PLAYER_HEADING.fullmatch(cell)]
    has_heading = bool(names or players)
    if len(columns := list(table.samples())) < 2:
        return Layout(columns, has_heading)
    # "Students" alone is a title, and says nothing about the columns below it.
    if sum(map(bool, first_row.values())) < 2:
        return Layout([], has_heading)
    if len(full := [at for at, match in names.items() if match["full"]]) == 1:
        return Layout(full, has_heading)
    candidates = [at for at, cell in first_row.items() if "name" in cell.lower()] or players
    given, family = ({at for at in names if names[at][part]} for part in ("given", "family"))
    is_pair = len(given) == len(family) == 1 and len(candidates) == 2
    is_alone = len(candidates) == 1 and candidates[0] in (*names, *players)
    return Layout(candidates if is_pair or is_alone else [], has_heading)


def read_names(table: Table, layout: Layout, entered: Iterable[str] = ()) -> ClassList:
    """`entered` are the names already in the race. Raises `BadRequest`, naming the line."""
    found, seen = ClassList([], []), set(map(normalized_name, entered))
    is_in_order = list(layout.columns) == sorted(layout.columns)
    keeps_commas = table.has_typed_commas and is_in_order and not layout.has_heading
    for row in table.rows[layout.has_heading :]:
        name = (", " if keeps_commas else " ").join(filter(None, map(row.cell, layout.columns)))
        if not normalized_name(name):
            continue
        try:
            player = as_player(_without_email_address(name))
        except ValueError as error:
            raise BadRequest(f"Line {row.line} of the list: a name {error}.") from None
        (found.repeats if normalized_name(player) in seen else found.names).append(player)
        seen.add(normalized_name(player))
        if len(found.names) > MAX_NEW_PLAYERS:
            raise BadRequest(f"A list may have up to {MAX_NEW_PLAYERS:,} names.")
    return found


def write_class_list(names: Sequence[str]) -> str:
    """A list that is read back as these names, even if one is "Team" or has a comma."""
    lines = (
        '"' + name.replace('"', '""') + '"' if re.search(r'[,;"]|^[\W\d]', name) else name
        for name in names
    )
    return "\n".join(["Name", *lines]) if names else ""


def _lines(text: str) -> Iterator[tuple[int, str]]:
    lines = text.rstrip().splitlines()
    if len(lines) > _MAX_LINES:
        raise BadRequest(f"A list may have up to {_MAX_LINES:,} lines.")
    for number, line in enumerate(lines, 1):
        if _RECIPIENTS.fullmatch(line):
            yield from ((number, name.strip()) for name in _RECIPIENT.findall(line))
        elif not _BLANK.fullmatch(line):
            yield number, line


def _is_one_column(lines: Sequence[str]) -> bool:
    """Whether commas are part of the names: under the heading "Name", or in just a few of them."""
    with_commas = sum("," in line for line in lines)
    return bool(_NAME_HEADING.fullmatch(lines[0].strip())) or 2 * with_commas < len(lines)


def _rows(lines: Sequence[tuple[int, str]], delimiter: str) -> Iterator[Row]:
    start = 0
    while start < len(lines):
        number, line = lines[start]
        if len(line) > _MAX_LINE_LENGTH or line.count(delimiter) >= _MAX_COLUMNS:
            raise BadRequest(
                f"Line {number} of the list is too long. Put each name on its own line."
            )
        if bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        following = (text for _, text in lines[start + 1 : start + _MAX_LINES_IN_A_ROW])
        try:
            cells, line_count = read_row(line, delimiter, following)
        except csv.Error:  # The quotation mark is a stray one.
            cells, line_count = read_row(line.replace('"', ""), delimiter)
        yield Row(
            number, [" ".join(each.split()) if normalized_name(each) else "" for each in cells]
        )
        start += line_count


def _without_email_address(name: str) -> str:
    """An address alone stays, since it is all that the player is called."""
    words = [word for word in name.split() if not _EMAIL_ADDRESS.fullmatch(word)]
    return name if len(words) in (0, len(name.split())) else " ".join(words).strip(" ,;-")
