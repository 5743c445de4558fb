import time

from camelcards.infra.messaging.broker import Broker
from camelcards.infra.settings import Settings
from camelcards.queue.recovery import SPARE_MESSAGES
from tests.faults.conftest import LEASE_SECONDS
from tests.support.faults import attempts, healthy_inputs, start_slow_jobs
from tests.support.fragile import SLOW_HAND
from tests.support.processes import eventually
from tests.support.stack import FRAGILE_COMMAND


def test_many_more_messages_than_jobs_score_each_job_once(steady, redis):
    jobs = steady.submit_all(healthy_inputs(3))
    broker = Broker(Settings(broker_url=redis.url))
    eventually(lambda: broker.wake_workers(100) or redis.message_count() >= 100)
    steady.start_worker(concurrency=4)
    eventually(lambda: redis.message_count() == 0)
    steady.assert_all_scored(jobs)
    assert attempts(steady, jobs) == [1, 1, 1]


def test_a_worker_frozen_past_its_lease_commits_nothing_when_it_wakes(fragile, hold):
    frozen = fragile.start_worker(concurrency=1)
    jobs = start_slow_jobs(fragile, 1)
    frozen.freeze()
    hold.unlink()
    fragile.start_worker(concurrency=1)
    fragile.assert_all_scored(jobs)
    frozen.resume()
    frozen.wait_for_log("is no longer this worker's")
    fragile.assert_all_scored(jobs)
    assert attempts(fragile, jobs) == [2]


def test_a_job_deleted_while_it_runs_leaves_nothing_and_spares_its_group(steady, hold):
    jobs = steady.submit_as_batch([SLOW_HAND, *healthy_inputs(3)])
    steady.start_worker(concurrency=1)
    eventually(lambda: steady.count("jobs WHERE status = 'running'") == 4)
    deleted = next(iter(jobs))
    steady.client.delete(deleted)
    del jobs[deleted]
    hold.unlink()
    steady.assert_all_scored(jobs)
    assert steady.count("inputs") == 3


def test_a_healthy_job_may_outlast_its_lease(fragile, hold):
    fragile.start_worker()
    jobs = start_slow_jobs(fragile, 1)
    time.sleep(2 * LEASE_SECONDS)
    hold.unlink()
    fragile.assert_all_scored(jobs)
    assert attempts(fragile, jobs) == [1]


def test_a_backlog_with_no_worker_does_not_fill_redis(steady, redis):
    jobs = steady.submit_all(healthy_inputs(20)) | steady.submit_as_batch(healthy_inputs(100))
    redis.client.flushall()
    eventually(lambda: redis.message_count() == SPARE_MESSAGES)
    time.sleep(2)  # The sweeper tops the messages up four times meanwhile.
    assert redis.message_count() == SPARE_MESSAGES
    steady.start_worker()
    steady.assert_all_scored(jobs)


def test_an_idle_embedded_server_takes_over_the_backlog_of_a_busy_one(new_stack, hold):
    stack = new_stack(command=FRAGILE_COMMAND).start_all()
    stack.start("serve", "--port", 0).wait_for_log("camelcards is running")
    slow, others = start_slow_jobs(stack, 1), stack.submit_as_batch(healthy_inputs(200))
    eventually(lambda: stack.count("jobs WHERE status = 'succeeded'") == len(others))
    hold.unlink()
    stack.assert_all_scored(slow | others)
