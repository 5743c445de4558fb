"""Handle users' text: decode a file, split a row of CSV, and find unsafe characters."""

import csv
import json
import logging
import re
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

# Control characters, line separators, overrides of the writing direction, and lone surrogates.
UNSAFE_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# Without a handler, bs4 prints a warning about undecodable characters for an empty file.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class Decoded(NamedTuple):
    text: str
    is_unicode: bool


def decode(data: bytes) -> Decoded:
    """Read a file as Unicode, or else as Windows-1252, which is what Excel and Notepad save."""
    from bs4.dammit import UnicodeDammit  # Slow to import, and a clean input never comes here.

    # The encodings are listed, because statistical detection misreads short files.
    found = UnicodeDammit(
        data, user_encodings=[json.detect_encoding(data), "windows-1252", "latin-1"]
    )
    return Decoded(found.unicode_markup or "", "utf" in (found.original_encoding or "utf"))


def read_row(line: str, delimiter: str, following: Iterable[str] = ()) -> tuple[list[str], int]:
    """Return a row's cells, and how many lines it takes, since a quoted cell may span several.

    Raises `csv.Error` if a quotation mark is never closed, rather than swallow the rows below it.
    """
    is_open = line.count('"') % 2 == 1
    lines = chain([line], (f"\n{each}" for each in following) if is_open else ())
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=is_open)
    return next(reader), reader.line_num
