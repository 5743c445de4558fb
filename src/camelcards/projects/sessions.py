"""A session is a random token that stands for a key, and works only while that key does."""

import secrets
from datetime import timedelta

from sqlalchemy import Connection, delete, insert, select

from camelcards.infra.clock import real_now
from camelcards.infra.database.tables import sessions
from camelcards.infra.runtime import Transaction
from camelcards.projects.keys import hash_secret

SESSION_LENGTH = timedelta(hours=12)


def start_session(transaction: Transaction, key_hash: str, replacing: str | None) -> str:
    """Start a session and return its token. `replacing` is the browser's old one, which ends."""
    token = secrets.token_urlsafe(32)
    row = {"token_hash": hash_secret(token), "key_hash": key_hash}
    transaction.connection.execute(delete(sessions).where(sessions.c.expires_at < real_now()))
    if replacing:
        end_session(transaction, replacing)
    transaction.connection.execute(
        insert(sessions).values(**row, expires_at=real_now() + SESSION_LENGTH)
    )
    return token


def key_hash_of_session(connection: Connection, token_hash: str) -> str | None:
    live = select(sessions.c.key_hash).where(sessions.c.expires_at > real_now())
    key_hash: str | None = connection.scalar(live.filter_by(token_hash=token_hash))
    return key_hash


def end_session(transaction: Transaction, token: str) -> None:
    transaction.connection.execute(delete(sessions).filter_by(token_hash=hash_secret(token)))
