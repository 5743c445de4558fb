"""Decide which queued jobs get a message next, so that projects share the workers equally.

Redis queues are first in, first out, so the backlog stays in the database and only its next message
is in the broker. The worker that takes that message publishes the following one, which wakes the
next idle worker. Projects take turns by start-time fair queueing: each has a clock that advances
by the worker time that it uses, and the one whose clock is earliest goes next.

A single job of a project with no other single queued skips this, and is published at once.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import Protocol
from uuid import UUID

from sqlalchemy import Connection, bindparam, func, literal_column, select, update

from camelcards.infra.clock import now
from camelcards.infra.database.bulk import in_array
from camelcards.infra.database.pagination import AnyRow
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import IS_PUBLISHED, IS_QUEUED, jobs, project_clocks
from camelcards.infra.messaging.broker import BACKLOG_QUEUE, SINGLES_QUEUE, Message
from camelcards.infra.runtime import Transaction

# Enough to spread the cost of a message and a commit, and little enough to hold a worker for less
# than a tenth of a second.
_JOBS_IN_A_MESSAGE = 25
_BYTES_IN_A_MESSAGE = 256 * 1024
# Jobs that skip the backlog are not charged, so each must be small beside another project's turn.
_LARGEST_INPUT_THAT_SKIPS = 32 * 1024
# A project is charged an estimate when its job is published, or it could be given every worker
# before its first large job ends. The measured time replaces the estimate.
_ESTIMATED_SECONDS_A_JOB = 3e-4
_ESTIMATED_SECONDS_A_BYTE = 1e-7

# The share lock makes that message's worker wait for this transaction, so the worker sees any job
# that this one adds. A job that is locked already is being leased, and does not count.
_PUBLISHED = (
    select(jobs.c.key)
    .where(IS_PUBLISHED, jobs.c.queue == BACKLOG_QUEUE)
    .limit(1)
    .with_for_update(read=True, skip_locked=True)
)
# A loose index scan: one lookup for each project with queued jobs, however many it has.
_next_project = select(func.min(jobs.c.project_key).label("key")).where(IS_QUEUED)
_busy = _next_project.cte("busy", recursive=True)
_busy = _busy.union_all(
    select(_next_project.where(jobs.c.project_key > _busy.c.key).scalar_subquery()).where(
        _busy.c.key.is_not(None)
    )
)
_all_clocks = project_clocks.alias()
# The order keeps the planner on the index of queued jobs.
_HAS_WAITING_JOBS = (
    select(jobs.c.key)
    .where(IS_QUEUED, jobs.c.project_key == _busy.c.key, jobs.c.queue.is_(None))
    .order_by(jobs.c.batch_key.nulls_first())
)
_NEXT_PROJECTS = (
    select(*project_clocks.c["key", "seconds"])
    .add_columns(select(func.max(_all_clocks.c.turn_started)).scalar_subquery())
    .join_from(_busy, project_clocks, project_clocks.c.key == _busy.c.key)
    .where(_HAS_WAITING_JOBS.limit(literal_column("1")).scalar_subquery().is_not(None))
    .order_by(project_clocks.c.seconds)
    .limit(_JOBS_IN_A_MESSAGE)
)
# Single jobs, which have no batch, come first.
_NEXT_JOBS = (
    select(*jobs.c["key", "id", "project_key", "input_size", "attempts"])
    .where(IS_QUEUED, jobs.c.project_key == bindparam("project"), jobs.c.queue.is_(None))
    .order_by(jobs.c.batch_key.nulls_first(), jobs.c.key)
    .limit(_JOBS_IN_A_MESSAGE)
    .with_for_update(key_share=True, skip_locked=True)
)
_MARK_PUBLISHED = update(jobs).where(in_array(jobs.c.key, "keys"))
_CHARGE = (
    update(project_clocks)
    .where(project_clocks.c.key == bindparam("project"))
    .values(seconds=project_clocks.c.seconds + bindparam("charge"))
)


class _QueuedJob(Protocol):
    @property
    def id(self) -> UUID: ...
    @property
    def input_size(self) -> int: ...
    @property
    def attempts(self) -> int: ...


def publish_singles(
    transaction: Transaction, new: Sequence[JobRow], idle_projects: Collection[int]
) -> list[JobRow]:
    """Give one message to the new single jobs of projects that have no other queued.

    Returns the jobs with their `queue` set. Large inputs and the rest wait for `publish_next`.
    """
    chosen: list[JobRow] = []
    waiting: set[int] = set()
    for job in new:
        may_skip = (
            not job.batch_key
            and job.project_key in idle_projects
            and job.project_key not in waiting
        )
        if may_skip and job.input_size <= _LARGEST_INPUT_THAT_SKIPS and _fits(job, chosen):
            chosen.append(job)
        else:
            waiting.add(job.project_key)
    message = Message(SINGLES_QUEUE, [job.id for job in chosen])
    if chosen:
        transaction.outbox.append(message)
    return [
        job._replace(
            message_id=message.id, queue=SINGLES_QUEUE if job.id in message.job_ids else None
        )
        for job in new
    ]


def publish_next(transaction: Transaction) -> None:
    """Publish the backlog's next message, unless the broker has it already."""
    connection = transaction.connection
    if connection.scalar(_PUBLISHED):
        return
    chosen: list[AnyRow] = []
    turns = []
    for project_key, clock, latest_turn in connection.execute(_NEXT_PROJECTS).all():
        count_before = len(chosen)
        is_full = False
        for job in connection.execute(_NEXT_JOBS, {"project": project_key}).all():
            if is_full := not _fits(job, chosen):
                break
            chosen.append(job)
        if its_jobs := chosen[count_before:]:
            # An idle project saves up no time: its clock is moved on to the latest turn.
            start = max(clock, latest_turn)
            charge = start - clock + sum(map(_estimate, its_jobs))
            turns.append({"project": project_key, "charge": charge, "turn_started": start})
        if is_full or len(chosen) == _JOBS_IN_A_MESSAGE:
            break
    if not chosen:
        return
    message = Message(BACKLOG_QUEUE, [job.id for job in chosen])
    published = {"queue": BACKLOG_QUEUE, "message_id": message.id, "published_at": now()}
    connection.execute(_MARK_PUBLISHED, {"keys": [job.key for job in chosen], **published})
    _charge(connection, turns)
    transaction.outbox.append(message)


def charge_worker_time(connection: Connection, finished: Sequence[JobRow]) -> None:
    """For jobs that one worker scored together: replace their estimates by the time they took."""
    charges: defaultdict[int, float] = defaultdict(float)
    estimate = sum(map(_estimate, finished))
    for job in finished:
        if job.queue == BACKLOG_QUEUE and job.started_at and job.finished_at:
            # Capped, because a database outage or a dead worker is not the project's doing.
            taken = min((job.finished_at - job.started_at).total_seconds(), 10 * estimate + 0.5)
            charges[job.project_key] += _estimate(job) * (taken / estimate - 1)
    _charge(connection, [{"project": key, "charge": charge} for key, charge in charges.items()])


def _charge(connection: Connection, charges: list[dict[str, float]]) -> None:
    if charges:
        connection.execute(_CHARGE, sorted(charges, key=itemgetter("project")))


def _fits(job: _QueuedJob, chosen: Sequence[_QueuedJob]) -> bool:
    """A job that has been tried gets a message of its own, in case it is what killed the worker."""
    size = job.input_size + sum(each.input_size for each in chosen)
    return not chosen or (
        len(chosen) < _JOBS_IN_A_MESSAGE
        and size <= _BYTES_IN_A_MESSAGE
        and not (job.attempts or chosen[0].attempts)
    )


def _estimate(job: _QueuedJob) -> float:
    return _ESTIMATED_SECONDS_A_JOB + _ESTIMATED_SECONDS_A_BYTE * job.input_size
