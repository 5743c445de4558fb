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

from camelcards.boards.entries import Entry, EntryWriter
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
from camelcards.queue.enqueue import MAX_ATTEMPTS, enqueue, reopen_batches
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
    """What one request asks for: a job of one input, perhaps on a board, or a batch of many.

    `metadata` is a batch's own. Its inputs already have it, under theirs. `batch_id` is a stored
    batch for a single job to join. Its failed job `replaces` is deleted in the same commit, so that
    no event or reader counts both. With `replaces_in_run`, earlier jobs that have the names of the
    inputs leave their run, also in that commit.
    """

    project: Project
    kind: type[JobOrBatch]
    inputs: Sequence[Input]
    entry: Entry | None = None
    idempotency_key: IdempotencyKey | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    batch_id: UUID | None = None
    replaces: UUID | None = None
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
    """Store them in one commit. Each gets its job or batch, or an error that affects no other."""
    read = [result_or_error(_with_hands_counted, submission) for submission in submissions]
    valid = [each for each in read if isinstance(each, Submission)]
    if not valid:
        return [refusal for refusal in read if isinstance(refusal, Exception)]

    def store(transaction: Transaction) -> tuple[list[JobRow], list[Batch], list[Any]]:
        writer = _SubmissionWriter(transaction, valid, runtime.settings.max_backlog)
        admitted = [result_or_error(writer.admit, each) for each in read]
        new_jobs = writer.store()
        return new_jobs, writer.new_batches, [result_or_error(writer.document, a) for a in admitted]

    with group_span("accept", ((each.traceparent, None) for each in valid)):
        new_jobs, new_batches, outcomes = runtime.transact(store)
    for job in new_jobs:
        if job.batch_id is None:
            log.info("accepted", extra=job.log_fields())
    for batch in new_batches:
        log.info("batch %s accepted with %d jobs", batch.id, batch.job_count)
    return outcomes


def _with_hands_counted(submission: Submission[Any]) -> Submission[Any]:
    """Raises `InvalidInput`. A batch is not read: the workers fail the job of each bad input."""
    if submission.kind is Batch:
        return submission
    [sent] = submission.inputs
    return replace(submission, inputs=[replace(sent, hand_count=len(parse_input(sent.content)))])


class _SubmissionWriter:
    """Decides on each submission in turn, and then stores all that it admitted at once."""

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
        self._admitted: list[tuple[JobRow, bytes]] = []
        self._documents: dict[UUID, Job | Batch] = {}
        self._joined_batch_keys: dict[UUID, int] = {}
        self._replacing: list[JobRow] = []
        self.new_batches: list[Batch] = []

    def admit(self, submission: Submission[Any]) -> tuple[Project, StoredResponse]:
        return submission.project, self._admit(submission)

    def _admit(self, submission: Submission[Any]) -> StoredResponse:
        key, entry = submission.idempotency_key, submission.entry
        request_hash = self._request_hash(submission) if key else ""
        # First, so that an entry accepted before the close can still be repeated after it.
        if key and (stored_response := self._idempotency.get(key, request_hash)):
            return stored_response
        if entry and (
            issued := self._entries.check(submission.project, entry, submission.received_at)
        ):
            return StoredResponse(request_hash, job_id=issued)
        if joined := submission.batch_id:
            batch = find_batch(self._connection, submission.project, joined)
            self._joined_batch_keys[joined] = batch.key
        size = sum(len(sent.content) for sent in submission.inputs)
        self._quotas.reserve(submission.project.key, len(submission.inputs), size)
        if joined and submission.replaces:
            delete_failed_job(self._transaction, batch.key, submission.replaces)

        batch_id = self._add_batch(submission) if submission.kind is Batch else None
        jobs = [_new_job(submission, sent, batch_id or joined) for sent in submission.inputs]
        if entry:
            jobs = [self._entries.add(entry, job) for job in jobs]
        if submission.replaces_in_run:
            self._replacing += jobs
        self._admitted += zip(jobs, (sent.content for sent in submission.inputs), strict=True)
        response = StoredResponse(request_hash, None if batch_id else jobs[0].id, batch_id)
        if key:
            self._idempotency.add(key, response)
        return response

    def store(self) -> list[JobRow]:
        if not self._admitted:
            return []
        key_of = dict(self._joined_batch_keys)
        if self.new_batches:
            owner_of = {job.batch_id: job.project_key for job, _ in self._admitted}
            rows = [
                {
                    "id": batch.id,
                    "created_at": batch.created_at,
                    "project_key": owner_of[batch.id],
                    "metadata": batch.metadata or None,
                }
                for batch in self.new_batches
            ]
            stored = insert(batches).returning(batches.c.id, batches.c.key)
            key_of.update(self._connection.execute(stored, rows).all())
        admitted = [
            (job._replace(batch_key=key_of[job.batch_id]) if job.batch_id else job, content)
            for job, content in self._admitted
        ]
        jobs = enqueue(self._transaction, admitted)
        replace_earlier_jobs(self._connection, self._replacing)
        self._entries.store(jobs)
        self._idempotency.save(self._connection, key_of | {job.id: job.key for job in jobs})
        reopen_batches(self._transaction, list(self._joined_batch_keys.values()))
        self._quotas.confirm()
        self._documents |= {job.id: job.document() for job in jobs if not job.batch_id}
        return jobs

    def document(self, admitted: tuple[Project, StoredResponse]) -> Job | Batch:
        # Whoever may repeat a request may see what it made, even a race's job.
        project, response = Project(admitted[0].key, may_manage=True), admitted[1]
        if job_id := response.job_id:
            return self._documents.get(job_id) or get_job(self._connection, project, job_id)
        assert response.batch_id
        batch_id = response.batch_id
        return self._documents.get(batch_id) or get_batch(self._connection, project, batch_id)

    def _add_batch(self, submission: Submission[Batch]) -> UUID:
        count = len(submission.inputs)
        batch = Batch(
            id=uuid4(),
            created_at=submission.received_at,
            finished=False,
            job_count=count,
            counts=Counts(queued=count),
            metadata=submission.metadata,
        )
        self.new_batches.append(batch)
        self._documents[batch.id] = batch
        return batch.id

    def _request_hash(self, submission: Submission[Any]) -> str:
        """These hashes are stored, so a request that was possible before must keep its hash."""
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


def _new_job(submission: Submission[Any], sent: Input, batch_id: UUID | None) -> JobRow:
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
        batch_id=batch_id,
    )
