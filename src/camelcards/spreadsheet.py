"""CSV that a spreadsheet opens safely. A column is a JSON field, flattened: `part1_rank`."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from operator import attrgetter

from camelcards.scoring.hands import Hand

JOB_FIELDS = (
    *("id", "name", "status", "batch_id", "attempts", "created_at", "started_at", "finished_at"),
    *("hand_count", "answers.part1", "answers.part2", "warnings"),
    *("error.code", "error.detail", "error.errors"),
)
_HAND_FIELDS = (
    *("line", "cards", "bid", "part1.type", "part1.rank", "part1.winnings"),
    *("part2.type", "part2.rank", "part2.winnings", "part2.played_as"),
)
# In much of Europe a spreadsheet splits cells at semicolons, so one may begin there too.
_START_OF_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[-=+@\uff1d\uff0b\uff0d\uff20])')
_ROWS_IN_A_CHUNK = 2000


def hands_csv(hands: Iterable[Hand]) -> Iterator[str]:
    # A hand holds no free text, and there may be a million of them.
    return _chunks(_HAND_FIELDS, map(attrgetter(*_HAND_FIELDS), hands))


def records_csv(records: Iterable[object], fields: Sequence[str]) -> Iterator[str]:
    rows = ([_cell(record, field) for field in fields] for record in records)
    text = "".join(_chunks(fields, rows))
    # Without a byte order mark, Excel garbles every name that is not ASCII.
    yield text if text.isascii() else "\ufeff" + text


def _cell(value: object, field: str) -> object:
    for name in field.split("."):
        value = None if value is None else getattr(value, name)
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, list):
        value = " | ".join(map(str, value))
    return _START_OF_FORMULA.sub("'", value) if isinstance(value, str) else value


def _chunks(fields: Sequence[str], rows: Iterator[Iterable[object]]) -> Iterator[str]:
    chunk: list[Iterable[object]] = [[field.replace(".", "_") for field in fields]]
    while chunk:
        text = io.StringIO()
        csv.writer(text).writerows(chunk)
        yield text.getvalue()
        chunk = list(islice(rows, _ROWS_IN_A_CHUNK))
