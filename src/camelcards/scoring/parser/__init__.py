"""Parse an input file into a `ParsedInput`, or raise `InvalidInput`."""

from camelcards.scoring.parsed_input import MAX_BYTES, MAX_HANDS, MAX_TOTAL, ParsedInput
from camelcards.scoring.parser.errors import invalid_file
from camelcards.scoring.parser.fast_path import parse_fast
from camelcards.scoring.parser.line_by_line import parse_line_by_line


def parse_input(content: str | bytes) -> ParsedInput:
    data = as_bytes(content)
    if len(data) > MAX_BYTES:
        raise invalid_file(f"The input is larger than {MAX_BYTES >> 20} MiB.")
    parsed = parse_fast(data) or parse_line_by_line(data)
    if len(parsed) > MAX_HANDS:
        raise invalid_file(f"The input has more than {MAX_HANDS:,} hands.")
    # A float sum cannot overflow, and is exact up to the limit.
    if len(parsed) * int(parsed.bids.sum(dtype=float)) > MAX_TOTAL:
        raise invalid_file(
            "The bids are too large: the number of hands times the sum of the bids must be at"
            " most 2^53 - 1, so that every total is exact."
        )
    return parsed


def as_bytes(content: str | bytes) -> bytes:
    if isinstance(content, str):
        return content.encode(errors="backslashreplace")
    if isinstance(content, bytes | bytearray | memoryview):
        return bytes(content)
    raise TypeError(f"Pass a file's contents as str or bytes, not a {type(content).__name__}.")
