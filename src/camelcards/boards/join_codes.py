"""The code that lets players into a race. It is read off a projector, and typed on a phone."""

import secrets

# No vowels, which would spell words, and nothing that looks like something else. 23^9 > 2^40.
_ALPHABET = "BCDFGHJKMNPQRSTVWXZ3479"
_LENGTH = 9


def new_join_code() -> str:
    return as_join_code("".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH)))


def as_join_code(typed: str) -> str:
    """As it is stored, whatever the case, spaces and dashes: `BCD-F34-HJK`."""
    signs = "".join(filter(str.isalnum, typed)).upper()
    return "-".join(signs[start : start + 3] for start in range(0, len(signs), 3))
