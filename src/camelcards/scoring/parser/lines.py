"""Refuse a file that is not plain text, and split one that is into numbered lines."""

import re
from collections.abc import Iterator

from camelcards.scoring.parser.errors import invalid_file
from camelcards.text import decode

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


def plain_text(data: bytes) -> str:
    """Return a file's text, with every line ending in LF. A binary file or web page is refused."""
    text = decode(data).text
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


def content_lines(text: str) -> Iterator[TextLine]:
    """Yield each line and its number, without blank lines and one pair of Markdown code fences."""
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
