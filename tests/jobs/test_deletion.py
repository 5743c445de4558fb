from datetime import timedelta

from sqlalchemy import update

from camelcards.clock import now
from camelcards.jobs import deletion, queries
from camelcards.storage.tables import batches, hands, inputs, jobs
from tests.support.direct import call, count, run_jobs, submit_batch
from tests.support.samples import random_input


def test_retention_deletes_old_finished_jobs_in_small_steps(runtime):
    batch = submit_batch(runtime, [random_input(seed, hands=2) for seed in range(152)])
    _unfinished, recent, *old = call(runtime, queries.list_batch_jobs, batch.id, 200, None).items
    run_jobs(runtime, [job.id for job in (recent, *old)])
    cutoff = now() - timedelta(days=1)
    with runtime.transaction() as transaction:
        connection = transaction.connection
        long_ago = now() - timedelta(days=2)
        connection.execute(update(batches).values(created_at=long_ago))
        aged = jobs.c.id.in_([job.id for job in old])
        connection.execute(update(jobs).where(aged).values(finished_at=long_ago))
        steps = [deletion.delete_some_old_jobs(transaction, cutoff) for _ in range(3)]
        deletion.delete_old_empty_batches(connection, cutoff)
    assert steps == [100, 50, 0]
    assert [count(runtime, table) for table in (batches, jobs, inputs, hands)] == [1, 2, 2, 2]
