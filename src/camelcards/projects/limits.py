"""What a project has stored and queued, and how much it may."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from camelcards.errors import BacklogFull, StorageLimitReached, Unauthorized
from camelcards.infra.database.bulk import in_array
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.tables import IS_QUEUED, jobs, projects, usage
from camelcards.schemas.jobs import MAX_BATCH_INPUTS

# More than all concurrent submissions can add between reading the usage and committing.
_ROOM_THAT_NEEDS_NO_LOCK = 50 * MAX_BATCH_INPUTS

# Single jobs sort first, and only the index of queued jobs has this order. Without it, a plan made
# on a small table may take another index, and read all of the project's jobs.
_QUEUED_SINGLE = (
    select(jobs.c.batch_key.is_(None))
    .where(IS_QUEUED, jobs.c.project_key == projects.c.key)
    .order_by(jobs.c.batch_key.nulls_first())
    .limit(1)
)
_QUOTAS = select(
    *projects.c["key", "max_backlog", "max_stored_bytes"],
    *(
        select(func.coalesce(func.sum(column), 0))
        .where(usage.c.project_key == projects.c.key)
        .scalar_subquery()
        for column in usage.c["unfinished", "stored_bytes"]
    ),
    _QUEUED_SINGLE.scalar_subquery(),
).where(in_array(projects.c.key, "keys"))
# The same lock as in `require_project`.
_LOCK_QUOTAS = _QUOTAS.with_for_update(read=True, key_share=True, of=projects)


@dataclass
class _Quota:
    max_backlog: int
    max_stored_bytes: int | None
    unfinished: int
    stored_bytes: int
    has_queued_single: bool

    def add(self, job_count: int, size: int) -> None:
        if self.max_stored_bytes is not None and self.stored_bytes + size > self.max_stored_bytes:
            raise StorageLimitReached(self.max_stored_bytes)
        if self.unfinished + job_count > self.max_backlog:
            raise BacklogFull(self.max_backlog)
        self.unfinished += job_count
        self.stored_bytes += size

    def is_tight(self) -> bool:
        room = self.max_backlog - self.unfinished
        return self.max_stored_bytes is not None or room < _ROOM_THAT_NEEDS_NO_LOCK


class Quotas:
    """Holds some projects to their limits, through one transaction."""

    def __init__(self, connection: Connection, keys: Collection[int], default_backlog: int) -> None:
        self._connection, self._default_backlog = connection, default_backlog
        self._quotas = self._read(keys)
        self._reserved: list[tuple[int, int, int]] = []

    def reserve(self, project_key: int, job_count: int, size: int) -> None:
        """Raises if the project has no room for these jobs, or has been deleted."""
        if project_key not in self._quotas:
            raise Unauthorized
        self._quotas[project_key].add(job_count, size)
        self._reserved.append((project_key, job_count, size))

    def confirm(self) -> None:
        """Check again under a lock. Call it last, so that a large write does not hold the lock."""
        if tight := {key for key, *_ in self._reserved if self._quotas[key].is_tight()}:
            advisory_lock(self._connection, *(f"limits {key}" for key in tight))
            current = self._read(tight)
            for key, job_count, size in self._reserved:
                if key in current:
                    current[key].add(job_count, size)

    def without_queued_singles(self) -> set[int]:
        """For the scheduler. It is read with the usage, to save a lone job a round trip."""
        return {key for key, quota in self._quotas.items() if not quota.has_queued_single}

    def _read(self, keys: Collection[int]) -> dict[int, _Quota]:
        rows: Iterable[Any] = self._connection.execute(_LOCK_QUOTAS, {"keys": list(keys)})
        return {
            key: _Quota(
                backlog or self._default_backlog, size, int(count), int(stored), bool(single)
            )
            for key, backlog, size, count, stored, single in rows
        }
