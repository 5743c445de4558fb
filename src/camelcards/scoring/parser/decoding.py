"""Decode a file's bytes and split the text into numbered lines."""

import json
import logging
import re
from collections.abc import Iterator

from camelcards.scoring.parser.errors import invalid_file

TextLine = tuple[int, str]

_SNIFF_LENGTH = 4096
_SEARCH_CHUNK = 64 * 1024
# Binary files have control characters. PDF and RTF may not, so their signatures are matched.
_BINARY = re.compile(r"[\x00-\x08\x0e-\x19]|^%PDF|^\{\\rtf")
_UNICODE_SPACES = "\ufeff\u200b\xa0"
# A line of nothing but spaces, separators and empty quotes is blank.
_CONTENT = re.compile(r'[^\s,;"]|(?<!")"(?!")')
_FENCE = re.compile(r"\s*+(```+|~~~+)[\w-]*+\s*+")
_WEB_PAGE = re.compile(r"\s*+<(!doctype|html|head|body|\?xml|!--|meta|pre)", re.IGNORECASE)

# Without a handler, bs4 prints a warning about undecodable characters for an empty file.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decode(data: bytes) -> str:
    """The text of a file, with every line ending in LF."""
    text = _decode_characters(data)
    if _BINARY.search(text, 0, _SNIFF_LENGTH):
        raise invalid_file(
            "This is a workbook, a document, an archive or another binary file, or UTF-16 that is"
            " damaged or has no byte order mark. Save the hands as plain text or CSV, in UTF-8."
        )
    if _WEB_PAGE.match(text):
        raise invalid_file(
            "This is a saved web page (HTML), not an input. Download the input as plain text."
        )
    for space in _UNICODE_SPACES:
        text = text.replace(space, " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode_characters(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit  # Slow to import, and a clean file never comes here.

    # The first encoding that works is used, because statistical detection misreads hands. Latin-1
    # decodes any bytes.
    encodings = [json.detect_encoding(data), "windows-1252", "latin-1"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def content_lines(text: str) -> Iterator[TextLine]:
    """Each line with its number, skipping blank lines and one pair of Markdown code fences."""
    number, position, fences_left = 1, 0, 2
    # A regex search skips millions of blank lines quickly, and builds no list as `split` does.
    while found := _next_content(text, position):
        start = text.rfind("\n", 0, found.start()) + 1
        number += text.count("\n", position, start)
        position = text.find("\n", start)
        if position < 0:
            position = len(text)
        line = text[start:position]
        if fences_left and found[0] in "`~" and _FENCE.fullmatch(line):
            fences_left -= 1
        else:
            yield number, line


def _next_content(text: str, start: int) -> re.Match[str] | None:
    """Search in chunks: a regex holds the GIL, and would stall a server's other requests."""
    while start < len(text):
        end = start + _SEARCH_CHUNK
        # Include one more character, to see whether a quotation mark at the end is doubled.
        if (found := _CONTENT.search(text, start, end + 1)) and found.start() < end:
            return found
        start = end
    return None
