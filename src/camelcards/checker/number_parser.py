"""Parse a total that a person typed, or pasted from a program's output."""

import re
import unicodedata
from decimal import Decimal

from camelcards.scoring.parser.errors import quoted

# The API and the database store totals as signed 64-bit integers.
_TOO_LARGE = 2**63
_MAX_CHARACTERS = 200
# Java and Go drop the zeros that end an exact number, as in 2.5036484E8. Formats that round, such
# as %e, %g and a spreadsheet's, write the exponent's sign and at most six decimals.
_MIN_EXACT_DECIMALS = 5
_MIN_EXACT_DECIMALS_WITH_SIGN = 7

ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
# Digits that are no part of the total: "Part 2", "Answer 2:", a notebook's "Out[2]:", "int64(",
# "u64", R's "[1]" and "(12 ms)". A hyphen that touches the label, as in "part2-", is no minus sign.
_LABEL = re.compile(
    r"(?:part|day|\bp)[ _#-]*\d{1,2}(?!\d)-?|(?<![\d.,])\b[a-z]*[ #]*0?[12] *[:=)](?=.*\d)"
    r"|\bout ?\[\d+\]|^\[\d+\]:(?=.*\d)"
    r"|[a-z]+(?:32|64)\(|(?<=\d)_?[iu](?:32|64|128)\b|^\[1\](?= +\d)"
    r"|[(\[][a-z: ]*[\d.,]+ ?[mnuµμ]?s[)\]]",
    re.IGNORECASE,
)
_NUMERAL = re.compile(r"(?P<digits>\d+(?:[.,_' ]\d+)*)(?:\.?[eE](?P<exponent>[-+]?\d{1,3}))?")
_PREFIX = re.compile(r"\D*?(?P<minus>(?<!\w)-)?(?<![.,])")
# The words that may follow are listed, since an unknown one may change the value, as "lakh" does.
_SUFFIX = re.compile(
    r"(?:n|u?l{0,2}|_?[iu]size|(?<=\.0)[fd])"
    r"(?:\W*(?:points?|pts|winnings|dollars|total|score|answer|result|is|in|for|the|my)\b)*\W*",
    re.IGNORECASE,
)
# Digit groups of three, of two (India) or of four (East Asia). Just two groups of four are refused,
# since they could be two numbers.
_GROUPED = re.compile(r"\d+(?:[_']\d+)*|\d{1,3}[., ]\d{3}|\d{1,4}([., ])\d{2,4}(?:\1\d{2,4})+")
_TO_ASCII = str.maketrans("\u2019\u02bc\u2212\uff0c\uff0e\uff1a\u066c\u066b", "''-,.:,.")
_DIGITS_ONLY_HINT = "Type the total in digits alone."


class InvalidNumber(ValueError):
    """The text is not unambiguously one whole number. The message is shown to the user."""


def read_number(text: str) -> int:
    """Return the one whole number that the text means. Raises `InvalidNumber` rather than guess."""
    if len(text) > _MAX_CHARACTERS:
        raise InvalidNumber(f"That is too long to be a number. {_DIGITS_ONLY_HINT}")
    visible = _normalize(text)
    bare, shown = _LABEL.sub(":", visible), quoted(visible)
    numerals = list(_NUMERAL.finditer(bare))
    if len(numerals) > 1:
        raise InvalidNumber(f"{shown} holds more than one number. {_DIGITS_ONLY_HINT}")
    if not (
        numerals
        and (prefix := _PREFIX.fullmatch(bare, 0, numerals[0].start()))
        and _SUFFIX.fullmatch(bare, numerals[0].end())
    ):
        raise InvalidNumber(f"{shown} is not a whole number. {_DIGITS_ONLY_HINT}")

    digits, exponent = numerals[0].groups()
    values = {_scientific(digits, exponent, shown)} if exponent else _candidates(digits, shown)
    whole = sorted(int(value) for value in values if value == int(value))
    if not whole:
        raise InvalidNumber(f"{shown} is not a whole number, and every total is.")
    if len(whole) > 1:
        raise InvalidNumber(
            f"{shown} can be read two ways, as {whole[0]} or as {whole[1]}. {_DIGITS_ONLY_HINT}"
        )
    if whole[0] >= _TOO_LARGE:
        raise InvalidNumber(f"{shown} is too large to be a total, which is below 2^63.")
    return -whole[0] if prefix["minus"] else whole[0]


def _normalize(text: str) -> str:
    text = ANSI_ESCAPE.sub("", text).translate(_TO_ASCII)
    # Line breaks become "; ", so that numbers on two lines are never joined into one.
    lines = "".join(each for each in text if unicodedata.category(each) != "Cf").splitlines()
    return "; ".join(" ".join(line.split()) for line in lines if line.strip())


def _candidates(digits: str, shown: str) -> set[Decimal]:
    """Return every possible value: the last point or comma may group digits or start a fraction."""
    values = set()
    if _GROUPED.fullmatch(digits) and not re.match(r"0[.,]", digits):
        values.add(Decimal(re.sub(r"\D", "", digits)))
    if split := re.fullmatch(r"(.+)([.,])(\d+)", digits):
        whole, mark, fraction = split.groups()
        if mark not in whole and _GROUPED.fullmatch(whole):
            values.add(Decimal(re.sub(r"\D", "", whole) + "." + fraction))
    if not values:
        raise InvalidNumber(
            f"{shown} can be read two ways, as one number or as several. {_DIGITS_ONLY_HINT}"
        )
    return values


def _scientific(digits: str, exponent: str, shown: str) -> Decimal:
    if not re.fullmatch(r"\d+([.,]\d+)?", digits):
        raise InvalidNumber(f"{shown} is not a whole number. {_DIGITS_ONLY_HINT}")
    decimals = len(digits.replace(",", ".").partition(".")[2])
    enough = _MIN_EXACT_DECIMALS_WITH_SIGN if "+" in exponent else _MIN_EXACT_DECIMALS
    if decimals < min(int(exponent), enough):
        # Programming languages print a small "e", or no plus sign.
        if "E+" in shown:
            raise InvalidNumber(
                f"{shown} looks rounded by a spreadsheet: its last digits are missing. Format the"
                " cell as a number with no decimal places, and copy it again."
            )
        raise InvalidNumber(
            f"{shown} looks rounded: its last digits are missing. Have your program add up and"
            " print the total as an integer."
        )
    return Decimal(f"{digits.replace(',', '.')}e{exponent}")
