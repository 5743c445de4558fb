import time

import pytest

from tests.faults.conftest import LEASE_SECONDS
from tests.support.faults import attempts, healthy_inputs, start_slow_jobs
from tests.support.processes import eventually
from tests.support.replies import problem
from tests.support.samples import EXAMPLE
from tests.support.servers import Postgres
from tests.support.stack import FRAGILE_COMMAND

# What breaks Redis, and what mends it. It saves nothing, so a restart is an empty one.
REDIS_FAULTS = {
    "restarted": (lambda redis: redis.stop(), lambda redis: redis.start()),
    "frozen": (lambda redis: redis.process.freeze(), lambda redis: redis.process.resume()),
    "flushed": (lambda redis: redis.client.flushall(), lambda redis: redis.client.flushall()),
}


# Each fault meets an idle worker and a busy one, and once the connections of monitoring too.
@pytest.mark.parametrize(
    ("fault", "busy", "monitoring_off_and_on"),
    [
        ("restarted", 0, "false"),
        ("restarted", 1, "false"),
        ("restarted", 2, "true"),
        ("frozen", 0, "true"),
        ("frozen", 2, "false"),
        ("flushed", 0, "false"),
        ("flushed", 1, "true"),
    ],
    indirect=["monitoring_off_and_on"],
)
@pytest.mark.usefixtures("monitoring_off_and_on")
def test_jobs_are_accepted_through_a_redis_fault_and_the_same_worker_carries_on(
    fragile, redis, hold, fault, busy
):
    worker = fragile.start_worker(concurrency=2)
    jobs = start_slow_jobs(fragile, busy)
    break_it, mend_it = REDIS_FAULTS[fault]

    break_it(redis)
    jobs |= fragile.submit_all(healthy_inputs(5)) | fragile.submit_as_batch(healthy_inputs(30))
    state = "ok" if fault == "flushed" else "unavailable"
    eventually(lambda: fragile.http.get("/readyz").raise_for_status().json()["broker"] == state)
    mend_it(redis)

    hold.unlink()
    fragile.assert_all_scored(jobs)
    fragile.assert_all_scored(jobs | fragile.submit_all(healthy_inputs(5)))
    assert worker.is_running


@pytest.mark.usefixtures("monitoring_off_and_on")
def test_a_worker_may_start_before_redis(fragile, redis):
    redis.stop()
    worker = fragile.start("worker", "--concurrency", 1)
    jobs = fragile.submit_all(healthy_inputs(3))
    worker.wait_for_log("Cannot connect")
    redis.start()
    fragile.assert_all_scored(jobs)


@pytest.mark.parametrize("how", ["stop", "crash"])
def test_a_postgresql_outage_gives_503_and_fails_no_job(new_stack, redis, hold, how):
    with Postgres() as postgres:
        settings = {"broker_url": redis.url, "lease_seconds": LEASE_SECONDS}
        stack = new_stack(postgres.new_database(), FRAGILE_COMMAND, **settings).start_all()
        jobs = start_slow_jobs(stack, 2) | stack.submit_as_batch(healthy_inputs(30))

        getattr(postgres, how)()
        hold.unlink()
        for response in (
            stack.http.post("/v1/jobs", content=EXAMPLE),
            stack.http.get(f"/v1/jobs/{next(iter(jobs))}"),
            stack.http.get("/readyz"),
        ):
            problem(response, 503, "database_unavailable")
            assert int(response.headers["retry-after"]) > 0
        time.sleep(0.5)
        form = stack.http.post("/", files={"input": (None, "QQQJA 483")})
        assert (form.status_code, "QQQJA 483</textarea>" in form.text) == (503, True)
        assert stack.http.get("/healthz").status_code == 200
        time.sleep(1.5 * LEASE_SECONDS)
        postgres.start()

        eventually(lambda: stack.http.get("/readyz").is_success)
        stack.assert_all_scored(jobs | stack.submit_all(healthy_inputs(5)))
        assert set(attempts(stack, jobs)) == {1}
        assert stack.worker.is_running


def test_a_database_that_refuses_writes_gives_503_and_its_reason_in_the_log(new_stack):
    def set_read_only(value):
        postgres.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        postgres.stop()
        postgres.start()

    with Postgres() as postgres:
        stack = new_stack(postgres.new_database()).start_all()
        set_read_only("on")
        problem(stack.http.post("/v1/jobs", content=EXAMPLE), 503, "database_unavailable")
        problem(stack.http.get("/readyz"), 503, "database_unavailable")
        stack.api.wait_for_log("read-only transaction")
        set_read_only("off")
        eventually(lambda: stack.http.get("/readyz").is_success)
        stack.assert_all_scored(stack.submit_all(healthy_inputs(2)))
