"""Share the workers' time equally among projects, by start-time fair queueing.

Each project has a clock that advances by the worker time that it uses, and the project whose clock
is earliest goes next. Within a project, single jobs and batches take turns, each oldest first. So a
lone job waits for one turn and never for a backlog, and a stream of them cannot starve a batch.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, Double, String, bindparam, func, literal_column, select, update

from camelcards.infra.database.bulk import execute_with_commit
from camelcards.infra.database.dialects import SKIP_FLUSH
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import IS_QUEUED, project_clocks

# A project is charged this estimate when its jobs are leased. If it were charged only when they
# finish, it could be given every worker before the first of them did.
_ESTIMATED_SECONDS_A_JOB = 3e-4
_ESTIMATED_SECONDS_A_BYTE = 1e-7

# `busy` is a loose index scan: one lookup for each project with queued jobs, however many it has.
# `turns` has two rows for each of them, one for its single jobs and one for its batches.
_TURNS = f"""
busy (key) AS (
    SELECT min(project_key) FROM jobs WHERE {IS_QUEUED}
    UNION ALL
    SELECT (SELECT min(project_key) FROM jobs WHERE {IS_QUEUED} AND project_key > busy.key)
    FROM busy WHERE busy.key IS NOT NULL
),
turns AS (
    SELECT key AS project_key, seconds AS clock, batches,
        row_number() OVER (ORDER BY seconds, key, batches != batches_next) AS turn
    FROM busy JOIN project_clocks USING (key), (SELECT false AS batches UNION SELECT true) AS kinds
    ORDER BY turn
)"""

_clocks = project_clocks.c
_LATEST_TURN = select(func.max(project_clocks.alias().c.turn_started)).scalar_subquery()
_CHARGE = (
    update(project_clocks)
    .where(_clocks.key == bindparam("project"))
    .values(seconds=_clocks.seconds + bindparam("charge"))
)
# An idle project saves up no time: its clock is first moved on to the start of the latest turn.
_START_TURN = _CHARGE.values(
    seconds=func.greatest(_clocks.seconds, _LATEST_TURN) + bindparam("charge", type_=Double),
    turn_started=func.greatest(bindparam("clock", type_=Double), _LATEST_TURN),
    batches_next=bindparam("only_singles"),
).returning(literal_column(SKIP_FLUSH, String))


def next_jobs_sql(dialect: str, limit: int) -> str:
    """Return common table expressions that end in `next_jobs`: the first queued jobs, in order.

    They pass over jobs that others have locked, and the entries of the `:skipped_boards`.
    """
    lock = "FOR NO KEY UPDATE SKIP LOCKED" if dialect == "postgresql" else ""
    of_turn = " UNION ALL ".join(
        f"""SELECT * FROM (
            SELECT key, input_size, attempts FROM jobs
            WHERE {IS_QUEUED} AND project_key = turns.project_key AND {kind}
                AND coalesce(board, '') NOT IN :skipped_boards
            ORDER BY batch_key NULLS FIRST, key LIMIT {limit} {lock}
        ) AS of_kind"""
        for kind in ("NOT turns.batches AND batch_key IS NULL", "turns.batches AND batch_key > 0")
    )
    if dialect == "postgresql":
        # PostgreSQL runs the lateral join turn by turn, so it locks no more rows than it returns.
        joined = f"turns, LATERAL ({of_turn}) AS job"
    else:
        is_next = f"job.key IN (SELECT key FROM ({of_turn}))"
        joined = f"turns CROSS JOIN jobs AS job ON {is_next} ORDER BY turn, batch_key, key"
    columns = "job.key, job.input_size, job.attempts, turns.clock"
    return f"{_TURNS}, next_jobs AS MATERIALIZED (SELECT {columns} FROM {joined} LIMIT {limit})"


def charge_estimate(connection: Connection, clock: float, leased: Sequence[JobRow]) -> None:
    """Start the turn of the project that owns these jobs. Its clock was at `clock`."""
    turn = {
        "project": leased[0].project_key,
        "clock": clock,
        "charge": sum(map(_estimate, leased)),
        "only_singles": not any(job.batch_key for job in leased),
    }
    connection.execute(_START_TURN, turn)


def charge_measured_time(connection: Connection, leased: Sequence[JobRow], until: datetime) -> None:
    """Replace the estimates for the jobs of one lease by the time that they have held a worker."""
    charges: defaultdict[int, float] = defaultdict(float)
    estimate = sum(map(_estimate, leased))
    for job in leased:
        assert job.started_at
        # The time is capped, because a database outage or a dead worker is not the project's doing.
        taken = min((until - job.started_at).total_seconds(), 10 * estimate + 0.5)
        charges[job.project_key] += _estimate(job) * (taken / estimate - 1)
    for project_key in sorted(charges):
        execute_with_commit(connection, _CHARGE, project=project_key, charge=charges[project_key])


def _estimate(job: JobRow) -> float:
    return _ESTIMATED_SECONDS_A_JOB + _ESTIMATED_SECONDS_A_BYTE * job.input_size
