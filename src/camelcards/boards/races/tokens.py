"""Players' tokens and join codes. Both are typed by hand, so they avoid look-alike characters."""

import hashlib
import secrets

# 31^26 > 2^128.
_TOKEN_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
_TOKEN_LENGTH = 26
# No vowels, so that a code cannot spell a word. 23^9 > 2^40.
_CODE_ALPHABET = "BCDFGHJKMNPQRSTVWXZ3479"
_CODE_LENGTH = 9


def new_token() -> str:
    return token_from(secrets.token_hex())


def token_from(secret: str) -> str:
    number = int.from_bytes(hashlib.sha256(secret.encode()).digest())
    base = len(_TOKEN_ALPHABET)
    return "".join(_TOKEN_ALPHABET[number // base**n % base] for n in range(_TOKEN_LENGTH))


def new_join_code() -> str:
    return as_join_code("".join(secrets.choice(_CODE_ALPHABET) for _ in range(_CODE_LENGTH)))


def as_join_code(typed: str) -> str:
    """Normalize a typed code to its stored form, such as `BCD-F34-HJK`."""
    code = "".join(filter(str.isalnum, typed)).upper()
    return "-".join(code[start : start + 3] for start in range(0, len(code), 3))
