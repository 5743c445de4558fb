"""Idempotency keys: a repeated request gets the first one's response."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import Connection, select

from camelcards.errors import BadRequest
from camelcards.infra.database.bulk import in_array, insert_at_commit
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.tables import batches, idempotency_keys, jobs

_keys = idempotency_keys.c
_STORED = (
    select(_keys.key_hash, _keys.request_hash, jobs.c.id, batches.c.id, _keys.verdict)
    .outerjoin(jobs, jobs.c.key == _keys.job_key)
    .outerjoin(batches, batches.c.key == _keys.batch_key)
    .where(in_array(_keys.key_hash, "hashes"))
)


class IdempotencyKey(NamedTuple):
    """A key as it is stored: hashed with its project."""

    hash: str
    # Release 1.0.0 hashed it with the API key instead.
    former: tuple[str, ...] = ()


class StoredResponse(NamedTuple):
    request_hash: str
    job_id: UUID | None = None
    batch_id: UUID | None = None
    verdict: dict[str, Any] | None = None


class IdempotencyStore:
    """The responses under some keys, which stay locked until the transaction ends."""

    def __init__(self, connection: Connection, keys: Iterable[IdempotencyKey | None]) -> None:
        hashes = [each for key in keys if key for each in (key.hash, *key.former)]
        # A concurrent repeat waits here until the first has committed, and then finds it.
        advisory_lock(connection, *hashes)
        found = connection.execute(_STORED, {"hashes": hashes}).all() if hashes else []
        self._responses = {key_hash: StoredResponse(*rest) for key_hash, *rest in found}
        self._unsaved: dict[str, StoredResponse] = {}

    def get(self, key: IdempotencyKey, request_hash: str) -> StoredResponse | None:
        used = [self._responses[h] for h in (*key.former, key.hash) if h in self._responses]
        same = next((each for each in used if each.request_hash == request_hash), None)
        if used and not same:
            raise BadRequest(
                "This Idempotency-Key was used for another request.", "idempotency_key_reused"
            )
        return same

    def add(self, key: IdempotencyKey, response: StoredResponse) -> None:
        self._responses[key.hash] = self._unsaved[key.hash] = response

    def save(self, connection: Connection, key_of: dict[UUID, int]) -> None:
        """`key_of` has the row's key for each job and batch in the added responses."""
        rows = [
            {
                "key_hash": key_hash,
                "request_hash": each.request_hash,
                "job_key": each.job_id and key_of[each.job_id],
                "batch_key": each.batch_id and key_of[each.batch_id],
                "verdict": each.verdict,
            }
            for key_hash, each in self._unsaved.items()
        ]
        insert_at_commit(connection, idempotency_keys, rows)


def fingerprint(parts: Sequence[str | bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.hexdigest()
