import sys

import pytest

from tests.support.faults import healthy_inputs
from tests.support.processes import eventually
from tests.support.servers import Redis

SPAWNING_COMMAND = [
    sys.executable,
    "-c",
    "import billiard, camelcards_cli.main as main; billiard.set_start_method('spawn'); main.app()",
]


@pytest.mark.usefixtures("monitoring_off_and_on")
def test_a_worker_outlasts_redis_being_a_replica_and_still_shows_that_it_lives(
    new_stack, redis, tmp_path
):
    stack, alive = new_stack(broker_url=redis.url, lease_seconds=2), tmp_path / "alive"
    stack.start_api()
    worker = stack.start("worker", "--concurrency", 1, "--alive-file", alive)
    worker.wait_for_log("The worker is ready")
    with Redis() as primary:
        redis.client.replicaof("127.0.0.1", primary.port)
        worker.wait_until(lambda: worker.log.count("read only replica") > 1)
        jobs = stack.submit_all(healthy_inputs(3))
        redis.client.replicaof("NO", "ONE")
    stack.assert_all_scored(jobs)
    alive.unlink()
    eventually(alive.exists)


@pytest.mark.usefixtures("monitoring_off_and_on")
def test_a_worker_outlasts_redis_being_full_as_it_reconnects(new_stack, redis):
    stack = new_stack(broker_url=redis.url, lease_seconds=2).start_all()
    redis.client.config_set("maxmemory", 1)
    redis.client.client_kill_filter(_type="normal", skipme=True)
    stack.worker.wait_for_log("maxmemory")
    jobs = stack.submit_all(healthy_inputs(3))
    redis.client.config_set("maxmemory", 0)
    stack.assert_all_scored(jobs)


def test_children_that_are_spawned_score_sweep_and_log(new_stack, redis):
    stack = new_stack(None, SPAWNING_COMMAND, broker_url=redis.url, lease_seconds=2)
    stack.start_api()
    jobs = stack.submit_all(healthy_inputs(3))
    stack.api.stop()
    redis.client.flushall()  # Only the worker's own sweeper can send these again.
    worker = stack.start_worker()
    worker.wait_until(lambda: all(f"{job_id} succeeded" in worker.log for job_id in jobs))
    assert worker.stop() == 0
    stack.start_api()
    stack.assert_all_scored(jobs)
