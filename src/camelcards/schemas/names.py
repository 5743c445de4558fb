"""Validate and normalize job names, player names and slugs."""

import re
import unicodedata
from typing import Annotated

import regex
from pydantic import AfterValidator, StringConstraints, WithJsonSchema

from camelcards.errors import BadRequest
from camelcards.text import UNSAFE_CHARACTER

MAX_NAME_LENGTH = 255
SLUG = "[a-z0-9-]{1,64}"
_MAX_PLAYER_LENGTH = 100
# Includes zero-width spaces, which often come with a pasted name.
_SPACES = " \xa0\u1680\u202f\u205f\u2060\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200C)))
# Keyboards and word processors give different marks for one apostrophe, quote or hyphen.
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u02bc`\u201c\u201d\u2010\u2013", "''''\"\"--")
# Unicode normalization does not decompose these letters.
_PLAIN_LETTERS = str.maketrans("øłđħ\u0131", "oldhi")
# Unicode's property leaves out U+2800, the blank Braille pattern, since it takes up room.
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u2800]")


def without_control_characters(text: str) -> str:
    if found := UNSAFE_CHARACTER.search(text):
        raise ValueError(f"should have no control characters, but has U+{ord(found[0]):04X}")
    return text


def strip_control_characters(file_name: str) -> str:
    """Drop a file name's control characters. Users cannot see them, so an error would not help."""
    return UNSAFE_CHARACTER.sub("", file_name)


Name = Annotated[
    str, StringConstraints(max_length=MAX_NAME_LENGTH), AfterValidator(without_control_characters)
]


def as_player(name: str) -> str:
    name = unicodedata.normalize("NFC", without_control_characters(name)).strip(_SPACES)
    if not 1 <= len(name) <= _MAX_PLAYER_LENGTH:
        raise ValueError(f"should have 1 to {_MAX_PLAYER_LENGTH} characters")
    return name


def without_invisible(name: str) -> str:
    """Drop invisible characters, only to compare names: emoji and some scripts need them."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", name)).strip()


def normalized_name(name: str) -> str:
    """Return the form in which people's names are compared, so that none can pass for another."""
    folded = _folded(without_invisible(name))
    return "".join(each for each in folded if unicodedata.category(each) not in ("Zs", "Cf"))


def require_visible_name(name: str) -> None:
    if not normalized_name(name):
        raise BadRequest("A name should have a character that can be seen.")


def is_slug(text: str) -> bool:
    return bool(re.fullmatch(SLUG, text))


def _as_slug(text: str) -> str:
    if not is_slug(text):
        raise ValueError("should be 1 to 64 of a-z, 0-9 and -")
    return text


Player = Annotated[str, AfterValidator(as_player)]
Slug = Annotated[
    str, AfterValidator(_as_slug), WithJsonSchema({"type": "string", "pattern": f"^{SLUG}$"})
]


def searchable(text: str) -> str:
    """Normalize text for searching: no case, accents, curly quotes or doubled spaces."""
    bare = "".join(each for each in _folded(text) if not unicodedata.combining(each))
    return " ".join(bare.translate(_PLAIN_LETTERS).split())


def _folded(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.replace("\xb4", "'"))
    return decomposed.casefold().translate(_PLAIN_PUNCTUATION)
