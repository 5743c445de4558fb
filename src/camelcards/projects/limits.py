"""What a project has stored and queued, and how much it may."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Connection, bindparam, func, select

from camelcards.errors import BacklogFull, StorageLimitReached, Unauthorized
from camelcards.infra.database.bulk import in_array
from camelcards.infra.database.recheck import Recheck
from camelcards.infra.database.tables import projects, usage
from camelcards.schemas.jobs import MAX_BATCH_INPUTS

# More than all concurrent submissions can add between reading the usage and committing.
_ROOM_THAT_NEEDS_NO_LOCK = 50 * MAX_BATCH_INPUTS

_QUOTAS = select(
    *projects.c["key", "max_backlog", "max_stored_bytes"],
    *(
        select(func.coalesce(func.sum(column), 0))
        .where(usage.c.project_key == projects.c.key)
        .scalar_subquery()
        for column in usage.c["unfinished", "stored_bytes"]
    ),
).where(in_array(projects.c.key, "keys"))
# The same lock as in `require_project`.
_LOCK_QUOTAS = _QUOTAS.with_for_update(read=True, key_share=True, of=projects)
# If another submission has taken the room, the next attempt refuses what does not fit.
_STILL_HAS_ROOM = Recheck(
    select(
        (func.sum(usage.c.unfinished) <= bindparam("unfinished"))
        & (func.sum(usage.c.stored_bytes) <= bindparam("stored_bytes", type_=BigInteger))
    )
    .where(usage.c.project_key == bindparam("project"))
    .scalar_subquery()
)


@dataclass
class _Quota:
    max_backlog: int
    max_stored_bytes: int | None
    unfinished: int
    stored_bytes: int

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
    """The limits of some projects, and the room that one transaction has reserved under them."""

    def __init__(self, connection: Connection, keys: Collection[int], default_backlog: int) -> None:
        self._connection = connection
        rows: Iterable[Any] = connection.execute(_LOCK_QUOTAS, {"keys": list(keys)})
        self._quotas = {
            key: _Quota(backlog or default_backlog, size, int(count), int(stored))
            for key, backlog, size, count, stored in rows
        }
        self._reserved: dict[int, tuple[int, int]] = {}

    def reserve(self, project_key: int, job_count: int, size: int) -> None:
        """Reserve room for these jobs, or raise if the project has none or has been deleted."""
        if project_key not in self._quotas:
            raise Unauthorized
        self._quotas[project_key].add(job_count, size)
        jobs_before, size_before = self._reserved.get(project_key, (0, 0))
        self._reserved[project_key] = jobs_before + job_count, size_before + size

    def confirm(self) -> None:
        """Check again at the commit, since PostgreSQL lets other submissions run meanwhile."""
        for key, (job_count, size) in sorted(self._reserved.items()):
            quota = self._quotas[key]
            if quota.is_tight():
                _STILL_HAS_ROOM.at_commit(
                    self._connection,
                    key,
                    unfinished=quota.max_backlog - job_count,
                    stored_bytes=quota.max_stored_bytes and quota.max_stored_bytes - size,
                )
