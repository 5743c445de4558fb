"""What users may call things."""

import re
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

MAX_NAME_LENGTH = 255

# Control characters, line separators, overrides of the writing direction, and lone surrogates.
UNSAFE_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def without_control_characters(text: str) -> str:
    if found := UNSAFE_CHARACTER.search(text):
        raise ValueError(f"should have no control characters, but has U+{ord(found[0]):04X}")
    return text


Name = Annotated[
    str, StringConstraints(max_length=MAX_NAME_LENGTH), AfterValidator(without_control_characters)
]
