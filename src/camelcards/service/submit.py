"""Accept work. Every job comes in here, and when `accept` returns it is safe in the database."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Generic
from uuid import UUID, uuid4

from sqlalchemy import insert

from camelcards.boards.entries import EntryWriter
from camelcards.boards.kind import Entry
from camelcards.errors import BadRequest, result_or_error
from camelcards.infra.clock import now
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import batches
from camelcards.infra.logs import current_request_id
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.infra.tracing import current_traceparent, group_span
from camelcards.jobs.batches import find_batch, get_batch
from camelcards.jobs.queries import get_job
from camelcards.jobs.runs import replace_earlier_jobs
from camelcards.projects import Project
from camelcards.projects.idempotency import (
    IdempotencyKey,
    IdempotencyStore,
    StoredResponse,
    fingerprint,
)
from camelcards.projects.limits import Quotas
from camelcards.queue.enqueue import MAX_ATTEMPTS, enqueue
from camelcards.schemas.jobs import Batch, Counts, Job, JobOrBatch
from camelcards.scoring.parser import parse_input
from camelcards.service.delete import delete_failed_job

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Input:
    content: bytes
    name: str | None = None
    hand_count: int | None = None
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Submission(Generic[JobOrBatch]):
    """What one request asks for: a job of one input, perhaps on a board, or a batch of many."""

    project: Project
    kind: type[JobOrBatch]
    inputs: Sequence[Input]
    entry: Entry | None = None
    idempotency_key: IdempotencyKey | None = None
    # A batch's own metadata. Its inputs already have these pairs among theirs.
    metadata: dict[str, str] = field(default_factory=dict)
    # A stored batch that a single job joins, and its failed job that is deleted in the same commit.
    batch_id: UUID | None = None
    replaces: UUID | None = None
    # Whether earlier jobs that have the names of these inputs leave their run.
    replaces_in_run: bool = False
    received_at: datetime = field(default_factory=now)
    request_id: str | None = field(default_factory=current_request_id.get)
    traceparent: str | None = field(default_factory=current_traceparent)

    def __post_init__(self) -> None:
        if self.replaces_in_run and not all(s.name and "run" in s.metadata for s in self.inputs):
            raise BadRequest("replace: every input should have a name and metadata.run")


def accept(
    runtime: Runtime, submissions: Sequence[Submission[Any]]
) -> list[Job | Batch | Exception]:
    """Store the submissions in one commit. Return each one's job or batch, or its own refusal."""
    parsed = [result_or_error(_with_hands_counted, each) for each in submissions]
    valid = [each for each in parsed if isinstance(each, Submission)]
    if not valid:
        return [refusal for refusal in parsed if isinstance(refusal, Exception)]

    def store(transaction: Transaction) -> tuple[_SubmissionWriter, list[Job | Batch | Exception]]:
        writer = _SubmissionWriter(transaction, valid, runtime.settings.max_backlog)
        outcomes = [result_or_error(writer.admit, each) for each in parsed]
        writer.store()
        return writer, outcomes

    with group_span("accept", ((each.traceparent, None) for each in valid)):
        writer, outcomes = runtime.transact(store)
    writer.log_accepted()
    return outcomes


def _with_hands_counted(submission: Submission[Any]) -> Submission[Any]:
    """Parse a single job's input, or raise `InvalidInput`. Workers parse a batch's inputs."""
    if submission.kind is Batch:
        return submission
    [sent] = submission.inputs
    return replace(submission, inputs=[replace(sent, hand_count=len(parse_input(sent.content)))])


class _SubmissionWriter:
    """A writer admits or refuses each submission in turn, and then stores all jobs at once."""

    def __init__(
        self, transaction: Transaction, submissions: Sequence[Submission[Any]], max_backlog: int
    ) -> None:
        self._transaction, self._connection = transaction, transaction.connection
        entries = [(each.project, each.entry) for each in submissions if each.entry]
        self._entries = EntryWriter(self._connection, entries)
        self._idempotency = IdempotencyStore(
            self._connection, (each.idempotency_key for each in submissions)
        )
        project_keys = {each.project.key for each in submissions}
        self._quotas = Quotas(self._connection, project_keys, max_backlog)
        self._jobs: list[tuple[JobRow, bytes]] = []
        self._replacing: list[JobRow] = []
        self._created: dict[UUID, Job | Batch] = {}
        self._new_batch_keys: dict[UUID, int] = {}

    def admit(self, submission: Submission[Any]) -> Job | Batch:
        """Return the submission's job or batch, which is an earlier one if it is a repeat."""
        project, key, entry = submission.project, submission.idempotency_key, submission.entry
        request_hash = self._request_hash(submission) if key else ""
        # This comes first, so that an entry accepted before the close can be repeated after it.
        if key and (earlier := self._idempotency.get(key, request_hash)):
            return self._find(submission, earlier.job_id or earlier.batch_id)
        if entry and (issued := self._entries.check(project, entry, submission.received_at)):
            return self._find(submission, issued)

        work = (
            self._add_batch(submission) if submission.kind is Batch else self._add_job(submission)
        )
        self._created[work.id] = work
        if key:
            job_id, batch_id = (work.id, None) if isinstance(work, Job) else (None, work.id)
            self._idempotency.add(key, StoredResponse(request_hash, job_id, batch_id))
        return work

    def store(self) -> None:
        if not self._jobs:
            return
        jobs = enqueue(self._transaction, self._jobs)
        replace_earlier_jobs(self._connection, self._replacing)
        self._entries.store(jobs)
        job_keys = {job.id: job.key for job in jobs}
        self._idempotency.save(self._connection, job_keys | self._new_batch_keys)
        self._quotas.confirm()

    def log_accepted(self) -> None:
        for job, _ in self._jobs:
            if job.batch_id is None:
                log.info("accepted", extra=job.log_fields())
        for work in self._created.values():
            if isinstance(work, Batch):
                log.info("batch %s accepted with %d jobs", work.id, work.job_count)

    def _find(self, submission: Submission[Any], work_id: UUID | None) -> Job | Batch:
        assert work_id
        # Whoever may repeat a request may see what it made, even a race's job.
        project = Project(submission.project.key, may_manage=True)
        get = get_batch if submission.kind is Batch else get_job
        return self._created.get(work_id) or get(self._connection, project, work_id)

    def _add_job(self, submission: Submission[Job]) -> Job:
        project, [sent] = submission.project, submission.inputs
        job = _new_job(submission, sent)
        if submission.batch_id:
            batch = find_batch(self._connection, project, submission.batch_id)
            job = job._replace(batch_id=submission.batch_id, batch_key=batch.key)
        self._quotas.reserve(project.key, 1, len(sent.content))
        if job.batch_key and submission.replaces:
            delete_failed_job(self._transaction, job.batch_key, submission.replaces)
        if submission.entry:
            job = self._entries.add(submission.entry, job)
        self._add_row(submission, job, sent)
        return job.document()

    def _add_batch(self, submission: Submission[Batch]) -> Batch:
        project, inputs = submission.project, submission.inputs
        self._quotas.reserve(project.key, len(inputs), sum(len(sent.content) for sent in inputs))
        batch = Batch(
            id=uuid4(),
            created_at=submission.received_at,
            finished=False,
            job_count=len(inputs),
            counts=Counts(queued=len(inputs)),
            metadata=submission.metadata,
        )
        row = insert(batches).values(
            id=batch.id,
            created_at=batch.created_at,
            project_key=project.key,
            metadata=batch.metadata or None,
        )
        key = self._connection.execute(row.returning(batches.c.key)).scalar_one()
        self._new_batch_keys[batch.id] = key
        for sent in inputs:
            job = _new_job(submission, sent)._replace(batch_id=batch.id, batch_key=key)
            self._add_row(submission, job, sent)
        return batch

    def _add_row(self, submission: Submission[Any], job: JobRow, sent: Input) -> None:
        self._jobs.append((job, sent.content))
        if submission.replaces_in_run:
            self._replacing.append(job)

    def _request_hash(self, submission: Submission[Any]) -> str:
        """Hash what the request asks for. Hashes are stored, so this rule must never change."""
        purpose = "batch" if submission.kind is Batch else "job"
        if submission.replaces_in_run:
            purpose += " that replaces"
        if entry := submission.entry:
            created_at = self._entries.board(submission.project, entry).created_at
            purpose = f"entry {entry.slug} {created_at} {entry.player}"
        metadata = [submission.metadata, *(sent.metadata for sent in submission.inputs)]
        if any(metadata):
            purpose = json.dumps([purpose, metadata], sort_keys=True)
        parts = (part for sent in submission.inputs for part in (sent.name or "", sent.content))
        return fingerprint([purpose, *parts])


def _new_job(submission: Submission[Any], sent: Input) -> JobRow:
    return JobRow(
        key=0,
        id=uuid4(),
        project_key=submission.project.key,
        name=sent.name or None,
        input_size=len(sent.content),
        input_sha256=hashlib.sha256(sent.content).hexdigest(),
        metadata=sent.metadata or None,
        hand_count=sent.hand_count,
        request_id=submission.request_id,
        traceparent=submission.traceparent,
        created_at=submission.received_at,
        queued_at=now(),
        attempts_left=MAX_ATTEMPTS,
    )
