"""Celery's own command, and the real Flower."""

import json
from base64 import b64decode

import httpx
import pytest

from camelcards.infra.messaging.broker import SCORE_TASK
from tests.support.celery_tools import CELERY, inspect, name_of, run_celery
from tests.support.faults import start_slow_jobs
from tests.support.fragile import RAISING_HAND
from tests.support.processes import Process, eventually, free_port
from tests.support.samples import EXAMPLE
from tests.support.stack import FRAGILE_COMMAND, environment

pytestmark = pytest.mark.slow

KEY = "a-secret-key"


@pytest.fixture
def monitored(new_stack, redis):
    stack = new_stack(
        command=FRAGILE_COMMAND, broker_url=redis.url, celery_monitoring=True, api_keys=KEY
    )
    stack.start_api()
    return stack


@pytest.fixture
def flower(monitored):
    """A function that gets one of its routes."""
    port = free_port()
    process = Process(
        [*CELERY, "flower", "--address=127.0.0.1", f"--port={port}"],
        monitored.folder / "flower.log",
        cwd=monitored.folder,
        env=environment(**monitored.settings) | {"FLOWER_UNAUTHENTICATED_API": "true"},
    )
    try:
        process.wait_for_log("Connected to")
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as http:
            yield lambda path: http.get(path).raise_for_status().json()
    finally:
        process.kill()


def test_inspect_sees_each_worker_and_its_task_also_after_redis_restarts(monitored, redis):
    (monitored.folder / "hold").touch()
    busy = name_of(monitored.start_worker(concurrency=1))
    start_slow_jobs(monitored, 1)
    idle = name_of(monitored.start_worker(concurrency=2))
    eventually(lambda: inspect(monitored, "ping").keys() == {busy, idle})

    redis.stop()
    redis.start()
    eventually(lambda: sum(int(client["psub"]) for client in redis.client.client_list()) == 2)
    assert inspect(monitored, "ping", busy, idle) == {busy: {"ok": "pong"}, idle: {"ok": "pong"}}
    active = inspect(monitored, "active", busy, idle)
    assert ([task["name"] for task in active[busy]], active[idle]) == ([SCORE_TASK], [])
    stats = inspect(monitored, "stats", busy, idle)
    assert [stats[name]["pool"]["max-concurrency"] for name in (busy, idle)] == [1, 2]


def test_flower_sees_the_worker_and_its_tasks_also_after_redis_restarts(monitored, redis, flower):
    def flower_sees_a_new_job():
        """Flower misses the events that are sent while it reconnects."""
        job_ids.append(str(monitored.client.submit(EXAMPLE, wait=60).id))
        tasks = flower("/api/tasks?state=SUCCESS").values()
        return any(job_id in str(task["result"]) for task in tasks for job_id in job_ids)

    name = name_of(monitored.start_worker())
    for _ in range(2):
        job_ids = []
        eventually(flower_sees_a_new_job)
        eventually(lambda: flower("/api/workers?status=1") == {name: True})
        eventually(lambda: "stats" in flower("/api/workers?refresh=1").get(name, {}))
        redis.stop()
        redis.start()


def test_events_hold_no_input_or_key_even_when_a_task_fails(monitored, redis):
    with redis.client.pubsub(ignore_subscribe_messages=True) as subscription:
        subscription.psubscribe("*celeryev*")
        worker = monitored.start_worker()
        monitored.client.submit("QQQJA 987654321\n", wait=60)
        monitored.client.submit(f"{RAISING_HAND}QQQJA 987654321\n")
        events = ""

        def has_heard_of_the_failure():
            nonlocal events
            while message := subscription.get_message():
                events += b64decode(json.loads(message["data"])["body"]).decode()
            return "task-failed" in events

        eventually(has_heard_of_the_failure)
    assert "task-succeeded" in events
    assert "ScoringFailed('ValueError')" in events
    for secret in ("QQQJA", "987654321", KEY):
        assert secret not in events
    assert "Scoring failed" in worker.log


def test_without_the_setting_a_worker_listens_to_no_commands_and_sends_no_events(new_stack, redis):
    stack = new_stack(broker_url=redis.url, celery_monitoring=False)
    with redis.client.pubsub() as subscription:
        subscription.psubscribe("*celery*")
        assert subscription.get_message(timeout=60)["type"] == "psubscribe"
        stack.start_all().assert_all_scored(stack.submit_all([EXAMPLE]))
        assert subscription.get_message() is None
    assert redis.client.keys("*pidbox*") == []


@pytest.mark.parametrize(
    ("command", "broker_url", "advice"),
    [
        ("status", None, "need CAMELCARDS_BROKER_URL"),
        ("status", "sentinel://127.0.0.1", "master_name"),
        ("worker", "redis://127.0.0.1:{port}", "`camelcards worker`"),
    ],
)
def test_a_slip_is_explained(redis, command, broker_url, advice):
    done = run_celery(command, broker_url=broker_url and broker_url.format(port=redis.port))
    assert (done.returncode, advice in done.stderr, "Traceback" in done.stderr) == (1, True, False)
