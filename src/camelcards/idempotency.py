"""A repeated request gets what the first one got."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import Connection, select

from camelcards.errors import BadRequest
from camelcards.storage.dialects import take_turn
from camelcards.storage.sets import among, insert_rows
from camelcards.storage.tables import batches, idempotency_keys, jobs

_keys = idempotency_keys.c
_RECALL = (
    select(_keys.key_hash, _keys.request_hash, jobs.c.id, batches.c.id, _keys.verdict)
    .outerjoin(jobs, jobs.c.key == _keys.job_key)
    .outerjoin(batches, batches.c.key == _keys.batch_key)
    .where(among(_keys.key_hash, "hashes"))
)


class IdempotencyKey(NamedTuple):
    """A key as it is stored: hashed with its project.

    `former` has the hashes under which it may lie from when each API key had a set of its own.
    """

    hash: str
    former: tuple[str, ...] = ()


class Earlier(NamedTuple):
    request_hash: str
    job_id: UUID | None = None
    batch_id: UUID | None = None
    verdict: dict[str, Any] | None = None


class Memory:
    """What was answered under some keys. No other transaction can use them until this one ends."""

    def __init__(self, connection: Connection, keys: Iterable[IdempotencyKey | None]) -> None:
        hashes = [each for key in keys if key for each in (key.hash, *key.former)]
        # A concurrent repeat waits here until the first has committed, and then finds it.
        take_turn(connection, *hashes)
        found = connection.execute(_RECALL, {"hashes": hashes}).all() if hashes else []
        self._earlier = {key_hash: Earlier(*rest) for key_hash, *rest in found}
        self._noted: list[str] = []

    def recall(self, key: IdempotencyKey, request_hash: str) -> Earlier | None:
        used = [self._earlier[each] for each in (*key.former, key.hash) if each in self._earlier]
        same = next((each for each in used if each.request_hash == request_hash), None)
        if used and not same:
            raise BadRequest(
                "This Idempotency-Key was used for another request.", "idempotency_key_reused"
            )
        return same

    def note(self, key: IdempotencyKey, answered: Earlier) -> None:
        self._earlier[key.hash] = answered
        self._noted.append(key.hash)

    def store(self, connection: Connection, key_of: dict[UUID, int]) -> None:
        """`key_of` has the row's key for each job and batch that was noted."""
        rows = [
            {
                "key_hash": key,
                "request_hash": each.request_hash,
                "job_key": each.job_id and key_of[each.job_id],
                "batch_key": each.batch_id and key_of[each.batch_id],
                "verdict": each.verdict,
            }
            for key in self._noted
            for each in [self._earlier[key]]
        ]
        insert_rows(connection, idempotency_keys, rows)


def fingerprint(parts: Sequence[str | bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.hexdigest()
