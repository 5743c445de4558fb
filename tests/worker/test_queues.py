"""What a real worker takes from the queue, and in what order."""

import pytest

from tests.support.faults import start_slow_jobs
from tests.support.stack import FRAGILE_COMMAND


@pytest.mark.parametrize("is_embedded", [True, False], ids=["embedded", "redis"])
def test_a_single_job_overtakes_a_backlog_of_batches(new_stack, redis, tmp_path, is_embedded):
    (hold := tmp_path / "hold").touch()
    stack = new_stack(command=FRAGILE_COMMAND, broker_url=None if is_embedded else redis.url)
    stack.start_api()
    if not is_embedded:
        stack.start_worker(concurrency=1)
    start_slow_jobs(stack, 1)
    batch = stack.client.submit_batch([("input", "AAAAA 1")] * 250)
    single = stack.client.submit("AAAAA 1")
    hold.unlink()
    assert stack.client.batch(batch.id, wait=90).finished
    started_at = stack.client.job(single.id, wait=90).started_at
    # The held job was a single one, so the batch has the next turn.
    assert sum(job.started_at < started_at for job in stack.client.batch_jobs(batch.id)) <= 25
