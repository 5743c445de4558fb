"""What a worker does with a message: take a lease, score, and commit the results once."""

import logging
import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

import tenacity

from camelcards.errors import DatabaseAway, DiskFull
from camelcards.jobs.finish import Outcome, finish
from camelcards.runtime import Runtime
from camelcards.schemas.jobs import JobError
from camelcards.scoring.parser import parse_input
from camelcards.scoring.parser.errors import InvalidInput
from camelcards.scoring.scores import HandColumns, RankedHands
from camelcards.storage.bulk import insert_hands
from camelcards_worker.leases import Heartbeat, Lease, lock_held_jobs, take_lease

log = logging.getLogger("camelcards.worker")

OUTAGE_PATIENCE_SECONDS = 600
# An outage may hold up both the lease and the commit.
LONGEST_TASK_SECONDS = 2 * OUTAGE_PATIENCE_SECONDS + 300
_PATIENCE_WHEN_STOPPING_SECONDS = 5

told_to_stop = threading.Event()

# Giving up would cost a healthy job an attempt, so a worker waits an outage out. It does not wait
# for room on the disk: a smaller job may fit, and this one may be deleted.
_through_outages = tenacity.retry(
    retry=tenacity.retry_if_exception_type(DatabaseAway)
    & tenacity.retry_if_not_exception_type(DiskFull),
    wait=tenacity.wait_random_exponential(0.05, max=1),
    stop=tenacity.stop_after_delay(OUTAGE_PATIENCE_SECONDS)
    | (
        tenacity.stop_when_event_set(told_to_stop)
        & tenacity.stop_after_delay(_PATIENCE_WHEN_STOPPING_SECONDS)
    ),
    reraise=True,
)


class _Scored(NamedTuple):
    outcome: Outcome
    hands: HandColumns | None = None


class _LeaseLost(Exception):
    def __init__(self, keys_still_held: set[int]) -> None:
        self.keys_still_held = keys_still_held


def score_jobs(runtime: Runtime, heartbeat: Heartbeat, job_ids: Sequence[UUID]) -> None:
    try:
        lease = _through_outages(take_lease)(runtime, job_ids)
        with heartbeat.renewing(lease):
            scored = {key: _score(content) for key, content in lease.inputs_by_job_key.items()}
            while scored:
                try:
                    return _commit(runtime, lease, scored)
                except _LeaseLost as loss:
                    log.info("One of %s is no longer this worker's", ", ".join(map(str, job_ids)))
                    scored = {key: scored[key] for key in loss.keys_still_held}
    except DiskFull:
        for job_id in job_ids:
            log.error("does not fit on the database's disk", extra={"job_id": str(job_id)})
    except DatabaseAway:
        for job_id in job_ids:
            log.warning("is left for when the database is back", extra={"job_id": str(job_id)})


def _score(content: bytes) -> _Scored:
    try:
        hands = RankedHands(parse_input(content))
    except InvalidInput as refusal:
        error = JobError(code="invalid_input", detail=str(refusal), errors=refusal.errors)
        return _Scored(Outcome("failed", error=error.model_dump()))
    totals = hands.part1.total, hands.part2.total
    return _Scored(Outcome("succeeded", len(hands), *totals, hands.warnings()), hands.columns)


@_through_outages
def _commit(runtime: Runtime, lease: Lease, scored: Mapping[int, _Scored]) -> None:
    with runtime.transaction() as transaction:
        # The slow part comes before any job is locked. Meanwhile the lease can be renewed or taken
        # away, and the job deleted; the token then decides whether these rows are ever committed.
        hands = {key: each.hands for key, each in scored.items() if each.hands}
        insert_hands(transaction.connection, hands)
        held = lock_held_jobs(transaction.connection, lease)
        if len(held) < len(scored):
            raise _LeaseLost({job.key for job in held})
        finish(transaction, [(job, scored[job.key].outcome) for job in held])
    for job in held:
        log.info(scored[job.key].outcome.status, extra=job.log_fields())
