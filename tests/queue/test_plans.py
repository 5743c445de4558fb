"""A backlog that arrives before PostgreSQL next analyses its tables must not be scanned."""

import pytest

from benchmarks.filling import insert_jobs
from camelcards.queue.recovery import wake_workers_if_queued
from camelcards.service.score import Scorer
from tests.support.direct import recover_leases, submit_batch

BACKLOG = 5000
ROWS_READ = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'jobs'"


def execute(runtime, statement):
    with runtime.database.reading() as connection:
        result = connection.exec_driver_sql(statement)
        return result.scalar() if result.returns_rows else None


def rows_read(runtime):
    execute(runtime, "SELECT pg_stat_force_next_flush()")
    return execute(runtime, ROWS_READ)


def work_and_sweep(runtime, scorer):
    assert scorer.score_next_jobs()
    recover_leases(runtime)
    runtime.transact(wake_workers_if_queued)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
@pytest.mark.parametrize("is_analysed", [False, True])
def test_a_turn_reads_few_rows_of_a_sudden_backlog(runtime, is_analysed):
    scorer = Scorer(runtime)
    execute(runtime, "ALTER TABLE jobs SET (autovacuum_enabled = off)")
    submit_batch(runtime, ["AAAAA 1"] * 60)
    while scorer.score_next_jobs():
        pass
    if is_analysed:
        execute(runtime, "VACUUM ANALYZE")
    for _ in range(12):  # By then the statements are prepared, and their plans are fixed.
        submit_batch(runtime, ["AAAAA 1"] * 2)
        work_and_sweep(runtime, scorer)

    unfinished = dict.fromkeys(("finished_at", "part1", "part2"), "NULL")
    row = {"key": "1000 + n", "status": "'queued'", "batch_key": "1 + mod(n, 10)", **unfinished}
    execute(runtime, insert_jobs(runtime, f"generate_series(1, {BACKLOG}) AS n", **row))
    execute(runtime, "INSERT INTO inputs SELECT key, 'AAAAA 1' FROM jobs WHERE key > 1000")

    before = rows_read(runtime)
    work_and_sweep(runtime, scorer)
    assert 0 < rows_read(runtime) - before < BACKLOG / 5
