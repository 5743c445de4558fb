"""Idempotency keys: a repeated request gets the first one's response."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NewType
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Connection, insert, select

from camelcards.errors import BadRequest
from camelcards.infra.database.bulk import in_array, insert_rows
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.tables import batches, idempotency_keys, jobs

_keys = idempotency_keys.c
_STORED = (
    select(_keys.key_hash, _keys.request_hash, jobs.c.id, batches.c.id, _keys.reply)
    .outerjoin(jobs, jobs.c.key == _keys.job_key)
    .outerjoin(batches, batches.c.key == _keys.batch_key)
    .where(in_array(_keys.key_hash, "hashes"))
)


# The header's value as it is stored, hashed with its project.
IdempotencyKey = NewType("IdempotencyKey", str)


class StoredResponse(NamedTuple):
    request_hash: str
    job_id: UUID | None = None
    batch_id: UUID | None = None
    reply: dict[str, Any] | None = None


class IdempotencyStore:
    """The responses under some keys, which stay locked until the transaction ends."""

    def __init__(self, connection: Connection, keys: Iterable[IdempotencyKey | None]) -> None:
        hashes = [key for key in keys if key]
        # A concurrent repeat waits here until the first has committed, and then finds it.
        advisory_lock(connection, *hashes)
        found = connection.execute(_STORED, {"hashes": hashes}).all() if hashes else []
        self._responses = {key_hash: StoredResponse(*rest) for key_hash, *rest in found}
        self._unsaved: dict[str, StoredResponse] = {}

    def get(self, key: IdempotencyKey, request_hash: str) -> StoredResponse | None:
        stored = self._responses.get(key)
        if stored and stored.request_hash != request_hash:
            raise BadRequest(
                "This Idempotency-Key was used for another request.", "idempotency_key_reused"
            )
        return stored

    def add(self, key: IdempotencyKey, response: StoredResponse) -> None:
        self._responses[key] = self._unsaved[key] = response

    def save(self, connection: Connection, key_of: dict[UUID, int]) -> None:
        """Store the added responses. `key_of` maps each job's or batch's id to its row's key."""
        rows = [
            {
                "key_hash": key_hash,
                "request_hash": each.request_hash,
                "job_key": each.job_id and key_of[each.job_id],
                "batch_key": each.batch_id and key_of[each.batch_id],
                "reply": each.reply,
            }
            for key_hash, each in self._unsaved.items()
        ]
        insert_rows(connection, idempotency_keys, rows)


class RepeatableRequest:
    """One request that may have a key. If it is a repeat, `first_reply` is the reply to give."""

    def __init__(self, connection: Connection, key: IdempotencyKey | None, *request: str) -> None:
        self._connection, self._key, self._hash = connection, key, fingerprint(request)
        stored = IdempotencyStore(connection, [key]).get(key, self._hash) if key else None
        self.first_reply = stored.reply if stored else None

    def save(self, reply: BaseModel, **owner: int) -> None:
        """Keep the reply for as long as its `webhook_key` or `board_key` exists."""
        if self._key:
            row = {"key_hash": self._key, "request_hash": self._hash, **owner}
            stored = insert(idempotency_keys).values(**row, reply=reply.model_dump(mode="json"))
            self._connection.execute(stored)


def fingerprint(parts: Sequence[str | bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.hexdigest()
