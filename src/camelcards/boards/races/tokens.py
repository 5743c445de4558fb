"""What lets a player in: a token, typed from a slip, or a join code, read off a projector."""

import hashlib
import secrets

# 31^26 > 2^128.
_TOKEN_SIGNS = "abcdefghjkmnpqrstuvwxyz23456789"
_TOKEN_LENGTH = 26
# No vowels, which would spell words, and nothing that looks like something else. 23^9 > 2^40.
_CODE_SIGNS = "BCDFGHJKMNPQRSTVWXZ3479"
_CODE_LENGTH = 9


def new_token() -> str:
    return token_from(secrets.token_hex())


def token_from(secret: str) -> str:
    number = int.from_bytes(hashlib.sha256(secret.encode()).digest())
    base = len(_TOKEN_SIGNS)
    return "".join(_TOKEN_SIGNS[number // base**n % base] for n in range(_TOKEN_LENGTH))


def new_join_code() -> str:
    return as_join_code("".join(secrets.choice(_CODE_SIGNS) for _ in range(_CODE_LENGTH)))


def as_join_code(typed: str) -> str:
    """As it is stored, whatever the case, spaces and dashes: `BCD-F34-HJK`."""
    signs = "".join(filter(str.isalnum, typed)).upper()
    return "-".join(signs[start : start + 3] for start in range(0, len(signs), 3))
