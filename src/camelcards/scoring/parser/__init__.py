"""The one parser: the bytes of a file in, a `Deal` or `InvalidInput` out."""

from camelcards.scoring.parsed_input import MAX_BYTES, MAX_HANDS, MAX_TOTAL, Deal
from camelcards.scoring.parser.clean import read_clean
from camelcards.scoring.parser.errors import unusable_file
from camelcards.scoring.parser.tolerant import read_tolerantly


def parse_input(content: str | bytes) -> Deal:
    data = as_bytes(content)
    if len(data) > MAX_BYTES:
        raise unusable_file(f"The input is larger than {MAX_BYTES >> 20} MiB.")
    deal = read_clean(data) or read_tolerantly(data)
    if len(deal) > MAX_HANDS:
        raise unusable_file(f"The input has more than {MAX_HANDS:,} hands.")
    # A float sum cannot overflow, and is exact up to the limit.
    if len(deal) * int(deal.bids.sum(dtype=float)) > MAX_TOTAL:
        raise unusable_file(
            "The bids are too large: the number of hands times the sum of the bids must be at"
            " most 2^53 - 1, so that every total is exact."
        )
    return deal


def as_bytes(content: str | bytes) -> bytes:
    if isinstance(content, str):
        return content.encode(errors="backslashreplace")
    if isinstance(content, bytes | bytearray | memoryview):
        return bytes(content)
    raise TypeError(f"Pass a file's contents as str or bytes, not a {type(content).__name__}.")
