"""A player's token: 128 bits, in signs that can be typed from a slip of paper."""

import hashlib
import secrets

_SIGNS = "abcdefghjkmnpqrstuvwxyz23456789"
_LENGTH = 26


def new_token() -> str:
    return token_from(secrets.token_hex())


def token_from(secret: str) -> str:
    number = int.from_bytes(hashlib.sha256(secret.encode()).digest())
    return "".join(_SIGNS[number // len(_SIGNS) ** n % len(_SIGNS)] for n in range(_LENGTH))
