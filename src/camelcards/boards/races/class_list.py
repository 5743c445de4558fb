"""Find the names in a class list, for a person to check before anyone is entered.

No rule can read every list, so the rules are few. Other columns may hold passwords, and names go
on a public board, so a column is used only if a person chose it or its heading leaves no doubt.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence, Set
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
# This also matches a code fence, and the `sep=` line with which Excel declares its delimiter.
_BLANK = re.compile(r"\s*|```\w*|sep=.")
_BULLET = re.compile(r"^(\d{1,4}[.)]|[-*\u2022]) +")
_HEADING = re.compile(
    r"((?P<given>first|given|fore|vor)|(?P<family>last|family|sur|nach)|(?P<full>full)"
    r"|(?P<login>user)|student|pupil|player|team)?('?s)?[ _]?names?:?"
    r"|(?P<role>student|pupil|player|team)s?:?",
    re.IGNORECASE,
)
# These find a line that lists several people: "Ada, Alan, Grace", or an email's recipients.
_TYPED_NAMES = re.compile(r"; |, [^,]*+, ")
_RECIPIENTS = re.compile(r"@[^<>@]*+>[;,][^<>]*+<")
_ADDRESS = re.compile(r"[<(\[]?(?<![\w.+'-])[\w.+'-]++@\w[\w.-]*[>)\]]?")
# A year needs a day before it, since "Team 2026" is a name.
_DATE_OR_ADDRESS = re.compile(r"@|\d[./-]\d\d?[./-]\d|\b\d\d?\D{1,15}(19|20)\d\d\b")


class Row(NamedTuple):
    """A row of a list. `quoted` has the lines below it that are inside one of its cells."""

    line: int
    cells: list[str]
    quoted: Sequence["Row"] = ()

    def describe(self, remark: str = "") -> str:
        return f"line {self.line} ({next(filter(None, self.cells))}{remark})"

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    """A list's rows, from its heading on. `title` has those above the heading."""

    title: list[Row]
    rows: list[Row]

    def samples(self) -> dict[int, list[str]]:
        """Return the first few values of each column that has any."""
        found: dict[int, list[str]] = {}
        for row in self.rows:
            for column, cell in enumerate(row.cells):
                if cell and len(found.setdefault(column, [])) < _SAMPLES:
                    found[column].append(cell)
        return dict(sorted(found.items()))


class Layout(NamedTuple):
    """Where a table's names are. The `columns` count from 0, and are joined in this order."""

    columns: Sequence[int]
    has_heading: bool


class ClassList(NamedTuple):
    """The names that were found, and a description of each row that gave none."""

    names: list[str]
    left_out: list[str]


class Review(NamedTuple):
    """The names on some lines. `faults` and `repeats` must be settled, and `doubts` need a look."""

    names: list[str]
    faults: list[str]
    repeats: list[str]
    doubts: list[str]


def read_table(text: str, headings: Sequence[str] = ()) -> Table:
    """Split a list into rows. One that has a known heading, or one of `headings`, comes first."""
    every_line = text.removeprefix("\ufeff").rstrip().splitlines()
    if len(every_line) > _MAX_LINES:
        raise BadRequest(f"A list may have up to {_MAX_LINES:,} lines.")
    lines = {at: line for at, line in enumerate(every_line, 1) if not _BLANK.fullmatch(line)}
    rows = []
    for row in _rows(list(lines.items()), _delimiter(list(lines.values()))):
        line = lines[row.line]
        if (len(lines) == 1 and _TYPED_NAMES.search(line)) or _RECIPIENTS.search(line):
            rows += [Row(row.line, [cell]) for cell in row.cells if cell]
        elif any(row.cells):
            rows.append(row)
    wanted = {heading.casefold() for heading in headings}
    for start, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        found = ((cell, _HEADING.fullmatch(cell)) for cell in row.cells)
        # A word such as "Student" is also a value, in a column of roles.
        if any(cell.casefold() in wanted or (match and not match["role"]) for cell, match in found):
            return Table(rows[:start], rows[start:])
    return Table([], rows)


def evident_layout(table: Table) -> Layout:
    """Choose the columns by their headings, or none if there is any doubt."""
    first_row = dict(enumerate(table.rows[0].cells if table.rows else []))
    known = {at: match for at, cell in first_row.items() if (match := _HEADING.fullmatch(cell))}
    if len(columns := list(table.samples())) < 2:
        return Layout(columns, bool(known))
    given, family, full, role, login = (
        [at for at, match in known.items() if match[kind]]
        for kind in ("given", "family", "full", "role", "login")
    )
    named = [at for at, cell in first_row.items() if "name" in cell.lower() and at not in login]
    best = full or named or role or login
    is_pair = len(given) == len(family) == 1 and best == sorted(given + family)
    # A lone word such as "Students" is a title, and says nothing about the columns below it.
    is_alone = len(best) == 1 and best[0] in known and sum(map(bool, first_row.values())) > 1
    return Layout(best if is_pair or is_alone else [], bool(known))


def read_names(table: Table, layout: Layout) -> ClassList:
    names, unused = [], [*table.title, *table.rows[: layout.has_heading]]
    for row in table.rows[layout.has_heading :]:
        text = " ".join(map(row.cell, layout.columns))
        # An email address stays only if it is all that the player is called.
        if name := " ".join(_ADDRESS.sub(" ", text).split() or text.split()):
            names.append(name.rstrip(" ,;-") or name)
        else:
            unused.append(row)
    # Two stray quotation marks look like one cell of several lines, with pupils between them.
    quoted = [
        each.describe(f", inside the quotation marks of line {row.line}")
        for row in (*table.title, *table.rows)
        for each in row.quoted
    ]
    return ClassList(names, [row.describe() for row in unused] + quoted)


def review(lines: Iterable[str], taken: Set[str] = frozenset()) -> Review:
    """Check one name on each line. `taken` has the normalized names of those in the race."""
    found, seen = Review([], [], [], []), set()
    for count, line in enumerate(filter(normalized_name, lines), 1):
        if count > MAX_NEW_PLAYERS:
            found.faults.append(f"A list may have up to {MAX_NEW_PLAYERS:,} names.")
            break
        try:
            name = as_player(line.strip())
        except ValueError as error:
            found.faults.append(f"“{line[:40]}” {error}.")
            continue
        found.names.append(name)
        if (normalized := normalized_name(name)) in taken:
            found.repeats.append(f"“{name}” is already in the race.")
        elif normalized in seen:
            found.repeats.append(f"“{name}” repeats an earlier name.")
        elif _DATE_OR_ADDRESS.search(name):
            found.doubts.append(f"“{name}” seems to have a date or an email address.")
        seen.add(normalized)
    return found


def _delimiter(lines: Sequence[str]) -> str:
    """Return the mark that is in the most lines. One that half of them lack is part of a name."""
    counts = {mark: sum(mark in line.strip(" ") for line in lines) for mark in (*"\t;|,", "  ")}
    commonest = max(counts, key=counts.__getitem__)
    return commonest if 2 * counts[commonest] >= len(lines) else "\t"


def _rows(lines: Sequence[tuple[int, str]], delimiter: str) -> Iterator[Row]:
    if delimiter == "  ":
        lines, delimiter = [(at, re.sub("  +", "\t", line.strip())) for at, line in lines], "\t"
    start = 0
    while start < len(lines):
        number, line = lines[start]
        if len(line) > _MAX_LINE_LENGTH or line.count(delimiter) >= _MAX_COLUMNS:
            raise BadRequest(f"Line {number} is too long. Put each name on its own line.")
        # A quotation mark alone is a ditto mark. As CSV, it would swallow the rows below it.
        parts = _BULLET.sub("", line.strip(" ")).split(delimiter)
        line = delimiter.join("" if part.strip() == '"' else part for part in parts)
        below = lines[start + 1 : start + _MAX_LINES_IN_A_ROW]
        try:
            cells, line_count = read_row(line, delimiter, (text for _, text in below))
        except csv.Error:  # A quotation mark is never closed.
            cells, line_count = read_row(line.replace('"', ""), delimiter)
        quoted = [Row(at, text.split(delimiter)) for at, text in below[: line_count - 1]]
        cells = [" ".join(cell.split()) if normalized_name(cell) else "" for cell in cells]
        yield Row(number, cells, [row for row in quoted if any(row.cells)])
        start += line_count
