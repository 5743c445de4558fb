"""What a worker does with a message: take a lease, score, and commit the results once."""

import logging
import threading
from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

import tenacity

from camelcards.errors import DatabaseUnavailable, DiskFull, LockTimeout
from camelcards.infra.runtime import Runtime
from camelcards.infra.tracing import group_span, record_wait
from camelcards.jobs.leases import Lease, postpone, take_lease
from camelcards.jobs.states import Outcome
from camelcards.schemas.jobs import JobError
from camelcards.scoring.parser import parse_input
from camelcards.scoring.parser.errors import InvalidInput
from camelcards.scoring.scores import RankedHands
from camelcards.service.finish import JobResult, LeaseLost, save_results
from camelcards_worker.heartbeat import Heartbeat

log = logging.getLogger("camelcards.worker")

OUTAGE_RETRY_SECONDS = 600
# An outage may hold up both the lease and the commit.
LONGEST_TASK_SECONDS = 2 * OUTAGE_RETRY_SECONDS + 300
_OUTAGE_RETRY_SECONDS_WHEN_STOPPING = 5

told_to_stop = threading.Event()

# Giving up would cost a healthy job an attempt, so a worker waits an outage out. It does not wait
# for room on the disk: a smaller job may fit, and this one may be deleted.
_retry_during_outages = tenacity.Retrying(
    retry=tenacity.retry_if_exception_type(DatabaseUnavailable)
    & tenacity.retry_if_not_exception_type(DiskFull),
    wait=tenacity.wait_random_exponential(0.05, max=1),
    stop=tenacity.stop_after_delay(OUTAGE_RETRY_SECONDS)
    | (
        tenacity.stop_when_event_set(told_to_stop)
        & tenacity.stop_after_delay(_OUTAGE_RETRY_SECONDS_WHEN_STOPPING)
    ),
    reraise=True,
)


def score_jobs(runtime: Runtime, heartbeat: Heartbeat, job_ids: Sequence[UUID]) -> None:
    try:
        lease = _retry_during_outages(
            runtime.transact, take_lease, job_ids, runtime.settings.lease_seconds
        )
        leased = lease.jobs_by_key
        members = {(job.traceparent, job.id): job.created_at for job in leased.values()}
        record_wait("queue", members.items())
        with heartbeat.renewing(lease):
            with group_span("score", members):
                results = {key: _score(job.content) for key, job in leased.items()}
            with group_span("finish", members):
                _save(runtime, lease, results)
    except DiskFull:
        for job_id in job_ids:
            log.error("does not fit on the database's disk", extra={"job_id": str(job_id)})
    except DatabaseUnavailable:
        for job_id in job_ids:
            log.warning("is left for when the database is back", extra={"job_id": str(job_id)})


def _save(runtime: Runtime, lease: Lease, results: dict[int, JobResult]) -> None:
    try:
        for job in (
            _retry_during_outages(runtime.transact, save_results, lease, results) if results else ()
        ):
            log.info(job.status, extra=job.log_fields())
    except LeaseLost as loss:
        log.info("A job is no longer this worker's, and its results are dropped")
        _save(runtime, lease, {key: results[key] for key in loss.keys_still_held})
    except LockTimeout:
        # So that a locked board holds up neither this worker nor the group's other jobs.
        by_board: defaultdict[str | None, dict[int, JobResult]] = defaultdict(dict)
        for key, result in results.items():
            by_board[lease.jobs_by_key[key].board][key] = result
        if len(by_board) == 1:
            log.warning("%d jobs are postponed, because their board is locked", len(results))
            _retry_during_outages(runtime.transact, postpone, lease, results)
        else:
            for board in sorted(by_board, key=bool):
                _save(runtime, lease, by_board[board])


def _score(content: bytes) -> JobResult:
    try:
        hands = RankedHands(parse_input(content))
    except InvalidInput as refusal:
        error = JobError(code="invalid_input", detail=str(refusal), errors=refusal.errors)
        return JobResult(Outcome("failed", error=error.model_dump()))
    totals = hands.part1.total, hands.part2.total
    return JobResult(Outcome("succeeded", len(hands), *totals, hands.warnings()), hands.columns)
