import time

from camelcards.infra.messaging.broker import SINGLES_QUEUE, Broker, Message
from camelcards.infra.settings import Settings
from tests.faults.conftest import LEASE_SECONDS
from tests.support.faults import attempts, healthy_inputs, start_slow_jobs
from tests.support.fragile import SLOW_HAND
from tests.support.processes import eventually
from tests.support.stack import FRAGILE_COMMAND


def test_a_message_delivered_many_times_scores_its_jobs_once(fragile, redis):
    jobs = fragile.submit_all(healthy_inputs(3))
    repeats = [Message(SINGLES_QUEUE, ids) for ids in [list(jobs), *([each] for each in jobs)] * 25]
    Broker(Settings(broker_url=redis.url)).publish(repeats)
    assert redis.message_count() >= 100
    fragile.start_worker(concurrency=4)
    eventually(lambda: redis.message_count() == 0)
    fragile.assert_all_scored(jobs)
    assert attempts(fragile, jobs) == [1, 1, 1]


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


def test_a_job_deleted_while_it_runs_leaves_nothing_and_spares_its_group(fragile, hold):
    jobs = fragile.submit_as_batch([SLOW_HAND, *healthy_inputs(3)])
    fragile.start_worker(concurrency=1)
    eventually(lambda: fragile.count("jobs WHERE status = 'running'") == 4)
    deleted = next(iter(jobs))
    fragile.client.delete(deleted)
    del jobs[deleted]
    hold.unlink()
    fragile.assert_all_scored(jobs)
    assert fragile.count("inputs") == 3


def test_a_healthy_job_may_outlast_its_lease(fragile, hold):
    fragile.start_worker()
    jobs = start_slow_jobs(fragile, 1)
    time.sleep(2.5 * LEASE_SECONDS)
    hold.unlink()
    fragile.assert_all_scored(jobs)
    assert attempts(fragile, jobs) == [1]


def test_a_backlog_with_no_worker_does_not_fill_redis(fragile, redis):
    jobs = fragile.submit_all(healthy_inputs(20)) | fragile.submit_as_batch(healthy_inputs(100))
    time.sleep(2 * LEASE_SECONDS)
    # The first single job's message, the backlog's next one, and any of a sweep that raced them.
    assert 2 <= redis.message_count() <= 4
    redis.client.flushall()
    time.sleep(2 * LEASE_SECONDS)
    assert 1 <= redis.message_count() <= 3
    fragile.start_worker()
    fragile.assert_all_scored(jobs)


def test_a_lost_message_is_sent_again_though_the_queue_never_empties(fragile, redis, hold):
    lost = fragile.submit_all(healthy_inputs(1))
    fragile.api.freeze()
    redis.client.flushall()
    time.sleep(LEASE_SECONDS / 4)
    fragile.api.resume()
    later = fragile.submit_all([SLOW_HAND] * 3)
    fragile.start_worker(concurrency=1)
    fragile.api.wait_until(lambda: fragile.count("tallies WHERE name = 'republished'"))
    hold.unlink()
    fragile.assert_all_scored(lost | later)


def test_an_idle_embedded_server_takes_over_the_backlog_of_a_busy_one(new_stack, hold):
    stack = new_stack(command=FRAGILE_COMMAND, lease_seconds=LEASE_SECONDS).start_all()
    stack.start("serve", "--port", 0).wait_for_log("camelcards is running")
    slow, others = start_slow_jobs(stack, 1), stack.submit_as_batch(healthy_inputs(200))
    eventually(lambda: stack.count("jobs WHERE status = 'succeeded'") == len(others))
    hold.unlink()
    stack.assert_all_scored(slow | others)
