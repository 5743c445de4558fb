"""The slow path: parse a file line by line, in any form that people and spreadsheets write."""

import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from camelcards.scoring.parsed_input import MAX_HANDS, ParsedInput, encode_hands
from camelcards.scoring.parser.errors import (
    MAX_REPORTED_ERRORS,
    BadLine,
    InputError,
    InvalidInput,
    describe_lines,
    invalid_file,
)
from camelcards.scoring.parser.fields import (
    HAND_RE,
    MAX_LINE_LENGTH,
    Header,
    could_be_a_hand,
    parse_bid,
    parse_cards,
    split_bare_line,
)
from camelcards.scoring.parser.lines import TextLine, content_lines, plain_text

_MAX_TITLE_LINES = 20
_ORDINARY_LINE = re.compile(rf"\s*+({HAND_RE.pattern})[\s,;]\s*+([0-9]{{1,15}})[\s,;]*+")
_HTTP_ERROR_PAGES = {
    r"\blog ?in\b|\bsign in\b": (
        "This is a website's request to log in, not an input. Log in and download the input again."
    ),
    r"\b404\b.*not found|^not found": (
        "This is a saved '404 Not Found' reply, not an input. Check the address and download again."
    ),
    r"\b[45]\d\d\b.*(error|bad request|forbidden|unauthorized|gateway|unavailable)": (
        "This is a saved error reply from a website, not an input. Download the input again."
    ),
}


def parse_line_by_line(data: bytes) -> ParsedInput:
    text = plain_text(data)
    titles, header, rows = _find_header(content_lines(text))
    errors = [
        InputError(number, "This could be a hand, but it stands above the header.")
        for number, title in titles
        if header and could_be_a_hand(title, header)
    ]
    lines, cards, bids = array("q"), bytearray(), array("q")
    for number, line in rows:
        try:
            hand, bid = _parse_row(line, header, rows)
        except BadLine as error:
            errors.append(InputError(number, str(error)))
        else:
            lines.append(number)
            cards += hand.encode()
            bids.append(bid)
        if len(errors) > MAX_REPORTED_ERRORS or len(lines) > MAX_HANDS:
            break

    if not lines:
        _reject_error_page(text)
    if errors:
        raise InvalidInput(errors)
    if not lines:
        raise invalid_file("There are no hands. A line looks like this: 32T3K 765")
    return ParsedInput(
        np.asarray(lines), encode_hands(cards), np.asarray(bids), _title_warnings(titles)
    )


def _find_header(
    lines: Iterator[TextLine],
) -> tuple[list[TextLine], Header | None, Iterator[TextLine]]:
    """Divide a file into the lines above its header, the header, and the rows."""
    top = list(islice(lines, _MAX_TITLE_LINES + 1))
    headers = [
        (index, header) for index, (_, line) in enumerate(top) if (header := Header.find(line))
    ]
    if not headers:
        return [], None, chain(top, lines)
    # Take the last candidate, because a title above it may also contain "hand" and "bid".
    index, header = headers[-1]
    return top[:index], header, chain(top[index + 1 :], lines)


def _parse_row(line: str, header: Header | None, following: Iterator[TextLine]) -> tuple[str, int]:
    if header is None and (ordinary := _ORDINARY_LINE.fullmatch(line)):
        return ordinary[1].upper(), int(ordinary[2])
    if len(line) > MAX_LINE_LENGTH:
        raise BadLine(f"The line is {len(line):,} characters long. Put each hand on its own line.")
    hand, bid = header.split(line, following) if header else split_bare_line(line)
    return parse_cards(hand), parse_bid(bid)


def _reject_error_page(text: str) -> None:
    for pattern, message in _HTTP_ERROR_PAGES.items():
        if re.search(pattern, text[:1000], re.IGNORECASE):
            raise invalid_file(message)


def _title_warnings(titles: list[TextLine]) -> tuple[str, ...]:
    if not titles:
        return ()
    lines = describe_lines([number for number, _ in titles[:5]], len(titles))
    return (f"Skipped a title above the header: {lines}.",)
