"""CSV that a spreadsheet opens safely. A column is a JSON field, flattened: `part1_rank`."""

import csv
import io
import json
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from operator import attrgetter

from camelcards.scoring.scores import Hand

JOB_FIELDS = (
    *("id", "name", "status", "batch_id", "attempts", "created_at", "started_at", "finished_at"),
    *("hand_count", "answers.part1", "answers.part2", "warnings"),
    *("error.code", "error.detail", "error.errors", "board", "player", "metadata"),
    "input_sha256",
)
HAND_FIELDS = (
    *("line", "cards", "bid", "part1.type", "part1.rank", "part1.winnings"),
    *("part2.type", "part2.rank", "part2.winnings", "part2.played_as"),
)
# A job's hands hold no names, so they need no byte order mark.
HANDS_HEADING = ",".join(HAND_FIELDS).replace(".", "_") + "\r\n"
# In much of Europe a spreadsheet splits cells at semicolons, so one may begin there too.
_START_OF_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[-=+@\uff1d\uff0b\uff0d\uff20])')
_ROWS_IN_A_CHUNK = 2000


def hands_csv(hands: Iterable[Hand]) -> Iterator[str]:
    # A hand holds no free text, and there may be a million of them.
    rows = map(attrgetter(*HAND_FIELDS), hands)
    yield HANDS_HEADING
    while chunk := _lines(islice(rows, _ROWS_IN_A_CHUNK)):
        yield chunk


def records_csv(records: Iterable[object], fields: Sequence[str]) -> Generator[str, None, None]:
    yield heading(fields)
    remaining = iter(records)
    while chunk := record_lines(islice(remaining, _ROWS_IN_A_CHUNK), fields):
        yield chunk


def heading(fields: Sequence[str], verbatim: bool = False) -> str:
    """Return the first line, after a byte order mark. Without one, Excel garbles accented names."""
    mark = "" if verbatim else "\ufeff"
    return mark + _lines([[field.replace(".", "_") for field in fields]])


def record_lines(records: Iterable[object], fields: Sequence[str], verbatim: bool = False) -> str:
    """Return a line for each record. `verbatim` leaves text that looks like a formula as it is."""
    return _lines([_cell(record, field, verbatim) for field in fields] for record in records)


def _cell(value: object, field: str, verbatim: bool) -> object:
    for name in field.split("."):
        value = None if value is None else getattr(value, name)
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    if isinstance(value, dict):
        # With its semicolons escaped no formula can begin in it, and it reads back unchanged.
        return json.dumps(value, ensure_ascii=False).replace(";", r"\u003b")
    if isinstance(value, list):
        value = " | ".join(map(str, value))
    return _START_OF_FORMULA.sub("'", value) if isinstance(value, str) and not verbatim else value


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
