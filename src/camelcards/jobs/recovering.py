"""Bring back jobs whose worker or message was lost. Any number of processes may do so at once."""

import logging
from datetime import timedelta

from sqlalchemy import func, select, update

from camelcards.jobs.broker import BATCHES_QUEUE
from camelcards.jobs.queueing import MAX_ATTEMPTS, queue_again
from camelcards.jobs.service import Service
from camelcards.jobs.statistics import tally
from camelcards.resources.jobs import JobError
from camelcards.storage.columns import now
from camelcards.storage.tables import jobs

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 1000
# The share of a lease that a message gets to travel from a commit to the broker, or on to a claim.
_TRAVEL_SHARE = 0.1

_EXHAUSTED = JobError(
    code="attempts_exhausted",
    detail=f"{MAX_ATTEMPTS} workers in a row died or went silent on this job. It can be retried.",
    errors=[],
)


def recover_expired_leases(service: Service) -> None:
    expired_jobs = (
        select(jobs)
        .where(jobs.c.status == "running", jobs.c.lease_expires_at < now())
        .limit(_MOST_AT_ONCE)
        .with_for_update(key_share=True, skip_locked=True)
    )
    with service.transaction() as transaction:
        expired = transaction.connection.execute(expired_jobs).all()
        if not expired:
            return
        hopeful = [job for job in expired if job.attempts_left > 0]
        queue_again(transaction, hopeful)
        transaction.connection.execute(
            update(jobs)
            .where(jobs.c.key.in_([job.key for job in expired if job.attempts_left <= 0]))
            .values(
                status="failed",
                error=_EXHAUSTED.model_dump(),
                finished_at=now(),
                lease_token=None,
                lease_expires_at=None,
            )
        )
        tally(transaction.connection, {"retries": len(hopeful)})
    for job in expired:
        fate = "is queued again" if job.attempts_left > 0 else "has failed: no attempts are left"
        log.warning("lost its worker and %s", fate, extra={"job_id": job.id})


def recover_lost_messages(service: Service, queue: str) -> None:
    """Send again the messages that queued jobs need and the broker does not have.

    Age alone cannot tell a lost message from one in a long queue. But a queue is first in, first
    out: if it holds N messages, they are the N newest, and any older ones are lost. So however
    long a backlog waits, the broker never gets more messages than the jobs need.
    """
    counted_at = now()
    waiting = service.broker.waiting_messages(queue)
    if waiting is None:
        return
    is_queued_here = (
        jobs.c.status == "queued",
        jobs.c.batch_key.is_not(None) if queue == BATCHES_QUEUE else jobs.c.batch_key.is_(None),
    )
    overdue = counted_at - timedelta(seconds=service.settings.lease_seconds * _TRAVEL_SHARE)
    with service.database.reading() as connection:
        missing = connection.execute(
            select(jobs.c.message_id, jobs.c.published_at)
            .where(*is_queued_here, jobs.c.published_at <= counted_at)
            .group_by(jobs.c.message_id, jobs.c.published_at)
            .order_by(jobs.c.published_at.desc(), func.max(jobs.c.key).desc())
            .offset(waiting)
        ).all()
    oldest_first = [
        message.message_id for message in reversed(missing) if message.published_at < overdue
    ]
    if not oldest_first:
        return
    with service.transaction() as transaction:
        lost = transaction.connection.execute(
            select(jobs)
            .where(*is_queued_here, jobs.c.message_id.in_(oldest_first[:_MOST_AT_ONCE]))
            .order_by(jobs.c.key)
            .limit(_MOST_AT_ONCE)
            .with_for_update(key_share=True, skip_locked=True)
        ).all()
        queue_again(transaction, lost)
        tally(transaction.connection, {"republished": len(lost)})
    for job in lost:
        log.info("had no message in the broker and is sent again", extra={"job_id": job.id})
