"""A row of the table `jobs`, as a named tuple."""

import unicodedata
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from camelcards.infra.tracing import trace_id
from camelcards.schemas.jobs import Answers, Job, JobError, Status
from camelcards.schemas.names import searchable


def folded(name: str) -> str:
    """Fold a name's case for the filter `name`. The databases would each do it differently."""
    return unicodedata.normalize("NFC", name.casefold())


def name_columns(name: str) -> dict[str, str]:
    """Return the columns of `jobs` to set when a job is renamed."""
    return {"name": name, "folded_name": folded(name), "search_name": searchable(folded(name))}


class JobRow(NamedTuple):
    key: int
    id: UUID
    project_key: int
    name: str | None
    input_size: int
    hand_count: int | None
    request_id: str | None
    created_at: datetime
    queued_at: datetime
    attempts_left: int
    batch_key: int | None = None
    status: Status = "queued"
    attempts: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None
    part1: int | None = None
    part2: int | None = None
    warnings: list[str] | None = None
    error: dict[str, Any] | None = None
    player: str | None = None
    metadata: dict[str, str] | None = None
    input_sha256: str | None = None
    board: str | None = None
    restricted: bool = False
    traceparent: str | None = None
    # Joined from the job's batch.
    batch_id: UUID | None = None

    @property
    def folded_name(self) -> str | None:
        return self.name and folded(self.name)

    @property
    def search_name(self) -> str:
        """Return the text that `search` matches. An unnamed job has the name that pages give it."""
        return searchable(self.folded_name or f"Input {self.id.hex[:6]}")

    def document(self) -> Job:
        first, second = self.part1, self.part2
        return Job(
            id=self.id,
            name=self.name,
            status=self.status,
            batch_id=self.batch_id,
            attempts=self.attempts,
            created_at=self.created_at,
            started_at=self.started_at,
            finished_at=self.finished_at,
            hand_count=self.hand_count,
            answers=None if first is None or second is None else Answers(part1=first, part2=second),
            warnings=self.warnings or [],
            error=JobError(**self.error) if self.error else None,
            board=self.board,
            player=self.player if self.board else None,
            metadata=self.metadata or {},
            input_sha256=self.input_sha256,
        )

    def log_fields(self) -> dict[str, str | None]:
        ids = {"job_id": str(self.id), "request_id": self.request_id}
        return ids | {"trace_id": trace_id(self.traceparent)}


# The fields of a `JobRow` that are columns of `jobs`.
JOB_COLUMNS = tuple(name for name in JobRow._fields if name != "batch_id")
