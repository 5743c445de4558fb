"""Keep each project's usage in step with its jobs, so that no request has to count them."""

from collections.abc import Iterable

from camelcards.infra.database.rows import JobRow
from camelcards.infra.runtime import Transaction


def count_jobs_in_usage(transaction: Transaction, jobs: Iterable[JobRow], sign: int) -> None:
    """Add jobs to their projects' usage, or take them out of it if `sign` is -1."""
    for job in jobs:
        usage = transaction.usage[job.project_key]
        usage[job.status if job.finished_at else "unfinished"] += sign
        usage["stored_bytes"] += sign * job.input_size
        if job.status == "succeeded":
            usage["hands"] += sign * (job.hand_count or 0)
