"""What a worker does with a message: claim, score, and commit the results once."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import tenacity
from sqlalchemy import Connection, bindparam, select, update

from camelcards.errors import DatabaseAway
from camelcards.jobs.leases import Lease, claim, kept_alive
from camelcards.jobs.service import Service
from camelcards.jobs.statistics import record_finished
from camelcards.resources.jobs import JobError
from camelcards.scoring.hands import HandColumns, RankedHands
from camelcards.scoring.reading import read_deal
from camelcards.scoring.reading.refusals import InvalidInput
from camelcards.storage.bulk import insert_hands
from camelcards.storage.columns import now
from camelcards.storage.tables import jobs

log = logging.getLogger(__name__)

OUTAGE_PATIENCE_SECONDS = 600

# Called with the jobs' keys, inside the transaction that finishes them.
OnFinish = Callable[[Connection, Collection[int]], None]

# Giving up would cost a healthy job an attempt, so a worker waits an outage out.
_through_outages = tenacity.retry(
    retry=tenacity.retry_if_exception_type(DatabaseAway),
    wait=tenacity.wait_random_exponential(0.05, max=1),
    stop=tenacity.stop_after_delay(OUTAGE_PATIENCE_SECONDS),
    reraise=True,
)

_LOCK_HELD_JOBS = (
    select(jobs.c.key)
    .where(
        jobs.c.key.in_(bindparam("job_keys", expanding=True)),
        jobs.c.lease_token == bindparam("token"),
    )
    .order_by(jobs.c.key)
    .with_for_update(key_share=True)
)
_FINISH = (
    update(jobs)
    .where(jobs.c.key == bindparam("job_key"))
    .values(lease_token=None, lease_expires_at=None)
)


@dataclass(frozen=True)
class _Outcome:
    status: str
    hands: HandColumns | None = None
    part1: int | None = None
    part2: int | None = None
    warnings: list[str] | None = None
    error: dict[str, Any] | None = None


class _LeaseLost(Exception):
    def __init__(self, keys_still_held: set[int]) -> None:
        self.keys_still_held = keys_still_held


def run_jobs(service: Service, job_ids: Sequence[UUID], on_finish: OnFinish) -> None:
    lease = _through_outages(claim)(service, job_ids)
    if not lease.jobs:
        return
    with kept_alive(service, lease):
        outcomes = {key: _score(content) for key, content in lease.inputs_by_job_key.items()}
        committed = _commit(service, lease, outcomes, on_finish)
    for job in lease.jobs:
        result = committed[job.key].status if job.key in committed else "is no longer this worker's"
        log.info(result, extra={"job_id": job.id})


def _score(content: bytes) -> _Outcome:
    try:
        hands = RankedHands(read_deal(content))
    except InvalidInput as refusal:
        error = JobError(code="invalid_input", detail=str(refusal), errors=refusal.errors)
        return _Outcome("failed", error=error.model_dump())
    return _Outcome(
        "succeeded", hands.columns, hands.part1.total, hands.part2.total, hands.warnings()
    )


@_through_outages
def _commit(
    service: Service, lease: Lease, outcomes: Mapping[int, _Outcome], on_finish: OnFinish
) -> Mapping[int, _Outcome]:
    """Store the outcomes of the jobs that the lease still covers, and return those."""
    while outcomes:
        try:
            with service.database.writing() as connection:
                _store(connection, lease, outcomes)
                on_finish(connection, outcomes.keys())
            break
        except _LeaseLost as loss:
            outcomes = {key: outcomes[key] for key in loss.keys_still_held}
    return outcomes


def _store(connection: Connection, lease: Lease, outcomes: Mapping[int, _Outcome]) -> None:
    # The slow part comes before any job is locked. Meanwhile the lease can be renewed or taken
    # away, and the job deleted; the token then decides whether these rows are ever committed.
    insert_hands(connection, {key: each.hands for key, each in outcomes.items() if each.hands})
    held = set(
        connection.scalars(_LOCK_HELD_JOBS, {"job_keys": list(outcomes), "token": lease.token})
    )
    if held != outcomes.keys():
        raise _LeaseLost(held)

    finished_at = now()
    connection.execute(
        _FINISH,
        [
            {
                "job_key": key,
                "status": outcome.status,
                "finished_at": finished_at,
                "hand_count": len(outcome.hands.line) if outcome.hands else None,
                "part1": outcome.part1,
                "part2": outcome.part2,
                "warnings": outcome.warnings,
                "error": outcome.error,
            }
            for key, outcome in outcomes.items()
        ],
    )
    record_finished(
        connection,
        waits=[lease.started_at - job.created_at for job in lease.jobs if job.key in held],
        scoring=finished_at - lease.started_at,
    )
