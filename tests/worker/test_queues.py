"""What a real worker takes from its queues, and in what order."""

import pytest
from celery import Celery

from tests.support.faults import attempts, healthy_inputs, start_slow_jobs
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
    # One message of the batch may be next in turn.
    assert sum(job.started_at < started_at for job in stack.client.batch_jobs(batch.id)) <= 25


def test_messages_that_the_first_release_left_in_redis_are_handled(new_stack, redis):
    # With such a lease, no sweeper sends a message again.
    stack = new_stack(broker_url=redis.url, lease_seconds=3600)
    stack.start_api()
    jobs = stack.submit_all(healthy_inputs(1)) | stack.submit_as_batch(healthy_inputs(3))
    redis.client.flushall()
    single, *batch = map(str, jobs)
    with Celery(broker=redis.url, set_as_current=False) as first_release:
        for queue, ids in (("camelcards.singles", [single]), ("camelcards.batches", batch)):
            first_release.send_task("camelcards.score_jobs", args=[ids], queue=queue)
    stack.start_worker(concurrency=1)
    stack.assert_all_scored(jobs)
    assert attempts(stack, jobs) == [1] * 4
