"""From a file's bytes to its numbered lines."""

import json
import logging
import re
from collections.abc import Iterator

from camelcards.scoring.parser.errors import unusable_file

Line = tuple[int, str]

_SNIFFED = 4096
_SEARCHED_AT_ONCE = 64 * 1024
# A control character, or the start of the two kinds of document that may have none.
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x19]|^%PDF|^\{\\rtf")
_SPACES_IN_DISGUISE = "\ufeff\u200b\xa0"
# A line of nothing but spaces, separators and empty quotes is blank.
_CONTENT = re.compile(r'[^\s,;"]|(?<!")"(?!")')
_FENCE = re.compile(r"\s*+(```+|~~~+)[\w-]*+\s*+")
_WEB_PAGE = re.compile(r"\s*+<(!doctype|html|head|body|\?xml|!--|meta|pre)", re.IGNORECASE)

# Or it would print, of an empty file, that some characters could not be decoded.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decode(data: bytes) -> str:
    """The text of a file, with every line ending in LF."""
    text = _decode_characters(data)
    if _NOT_TEXT.search(text, 0, _SNIFFED):
        raise unusable_file(
            "This is a workbook, a document, an archive or another binary file, or UTF-16 that is"
            " damaged or has no byte order mark. Save the hands as plain text or CSV, in UTF-8."
        )
    if _WEB_PAGE.match(text):
        raise unusable_file(
            "This is a saved web page (HTML), not an input. Download the input as plain text."
        )
    for space in _SPACES_IN_DISGUISE:
        text = text.replace(space, " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode_characters(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit  # Slow to import, and a clean file never comes here.

    # The first that fits, since statistics misread hands. Latin-1 fits any bytes.
    encodings = [json.detect_encoding(data), "windows-1252", "latin-1"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def content_lines(text: str) -> Iterator[Line]:
    """Each line with its number, less blank lines and one pair of Markdown code fences."""
    number, position, fences_left = 1, 0, 2
    # Searching, unlike splitting, costs no memory and passes over millions of blank lines at once.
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
    """In steps, because a search holds the GIL, and would stall a server's other requests."""
    while start < len(text):
        end = start + _SEARCHED_AT_ONCE
        # One character more, to see whether a quotation mark at the end is doubled.
        if (found := _CONTENT.search(text, start, end + 1)) and found.start() < end:
            return found
        start = end
    return None
