import sys

import pytest

from camelcards.infra.messaging.broker import CONSUMER_OPTIONS, create_celery
from camelcards.infra.settings import Settings
from tests.support.celery_tools import name_of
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


def test_the_heartbeat_and_the_sweeper_outlive_a_shrinking_pool(new_stack, redis):
    stack = new_stack(broker_url=redis.url, lease_seconds=1, celery_monitoring=True)
    worker = stack.start_worker(concurrency=2)
    first_children = worker.family()[1:]
    celery = create_celery(Settings(broker_url=redis.url), CONSUMER_OPTIONS)
    control = {"destination": [name_of(worker)], "reply": True, "timeout": 20}
    celery.control.pool_grow(1, **control)
    eventually(lambda: len(worker.family()) == len(first_children) + 2)
    # The pool removes its oldest children, one of which ran both.
    celery.control.pool_shrink(2, **control)
    eventually(lambda: not any(child.is_running() for child in first_children))

    stack.sql("DELETE FROM workers")
    stack.sql("INSERT INTO audit_lines (message) VALUES ('A line for the sweeper')")
    worker.wait_for_log("A line for the sweeper")
    eventually(lambda: stack.count("workers"))


@pytest.mark.parametrize("part", ["WebhookDispatcher", "Sweeper"])
def test_a_worker_that_cannot_start_a_part_exits(new_stack, redis, part):
    program = (
        "import camelcards_cli.main as main, camelcards_worker.standalone as worker;"
        f"worker.{part}.start = None; main.app()"
    )
    stack = new_stack(None, [sys.executable, "-c", program], broker_url=redis.url)
    worker = stack.start("worker", "--concurrency", 1)
    assert worker.wait() == 1
    assert "The worker cannot start" in worker.log
    assert stack.count("workers") == 0
