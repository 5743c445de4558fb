"""A repeated request gets the job or batch that the first one made."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection, insert, select

from camelcards.errors import BadRequest
from camelcards.jobs.queueing import Submission
from camelcards.storage.dialects import take_turn
from camelcards.storage.tables import idempotency_keys


@dataclass(frozen=True)
class IdempotencyKey:
    """Each caller has keys of its own, so that two applications cannot collide."""

    caller: str
    key: str


@dataclass(frozen=True)
class Repeatable:
    """A request that came with a key, as hashes. Without a key it has none and does nothing."""

    key_hash: str | None = None
    request_hash: str | None = None

    @classmethod
    def of(cls, key: IdempotencyKey | None, purpose: str, sent: Iterable[Submission]) -> Self:
        if key is None:
            return cls()
        parts = (part for each in sent for part in ((each.name or "").encode(), each.content))
        return cls(_hash(key.caller.encode(), key.key.encode()), _hash(purpose.encode(), *parts))

    def earlier_result(self, connection: Connection) -> int | None:
        """The key of the job or batch that this request has already made."""
        if self.key_hash is None:
            return None
        # A concurrent repeat waits here until the first has committed, and then finds it.
        take_turn(connection, self.key_hash)
        earlier = connection.execute(
            select(idempotency_keys).where(idempotency_keys.c.key_hash == self.key_hash)
        ).first()
        if earlier is None:
            return None
        if earlier.request_hash != self.request_hash:
            raise BadRequest(
                "This Idempotency-Key was used for another request.", "idempotency_key_reused"
            )
        return int(earlier.job_key or earlier.batch_key)

    def remember(
        self, connection: Connection, *, job_key: int | None = None, batch_key: int | None = None
    ) -> None:
        if self.key_hash is not None:
            connection.execute(
                insert(idempotency_keys),
                {**vars(self), "job_key": job_key, "batch_key": batch_key},
            )


def _hash(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return digest.hexdigest()
