import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from camelcards.queue.enqueue import MAX_ATTEMPTS
from tests.support.faults import attempts, healthy_inputs, start_slow_jobs
from tests.support.fragile import POISON_HAND, SLOW_HAND
from tests.support.processes import eventually
from tests.support.samples import EXAMPLE
from tests.support.stack import FRAGILE_COMMAND


def test_a_killed_pool_child_is_replaced_and_its_job_runs_again(fragile, hold):
    worker = fragile.start_worker()
    jobs = start_slow_jobs(fragile, 2)
    for child in worker.children():
        child.kill()
    hold.unlink()
    fragile.assert_all_scored(jobs | fragile.submit_all(healthy_inputs(5)))
    assert attempts(fragile, jobs) == [2, 2]


def test_a_killed_workers_jobs_go_to_another_even_with_no_api_running(fragile, hold):
    worker = fragile.start_worker()
    jobs = start_slow_jobs(fragile, 1) | fragile.submit_as_batch([SLOW_HAND, *healthy_inputs(30)])
    eventually(lambda: fragile.count("jobs WHERE status = 'running'") > 1)
    worker.kill()
    fragile.api.kill()
    hold.unlink()
    fragile.start_worker()
    eventually(lambda: fragile.count("jobs WHERE status = 'succeeded'") == len(jobs))
    fragile.start_api()
    fragile.assert_all_scored(jobs)


def test_a_job_survives_an_api_killed_between_commit_and_publish(fragile, redis):
    (fragile.folder / "die-before-publish").touch()
    request = {"content": EXAMPLE, "headers": {"Idempotency-Key": "once"}}
    with pytest.raises(httpx.TransportError):
        fragile.http.post("/v1/jobs", **request)
    assert (fragile.count("jobs"), redis.message_count()) == (1, 0)
    (fragile.folder / "die-before-publish").unlink()
    fragile.start_all()
    fragile.assert_all_scored({fragile.http.post("/v1/jobs", **request).json()["id"]: EXAMPLE})


def test_the_embedded_server_killed_in_mid_job_finishes_everything_on_restart(new_stack, hold):
    stack = new_stack(command=FRAGILE_COMMAND, lease_seconds=2).start_all()
    jobs = start_slow_jobs(stack, 1)
    jobs |= stack.submit_all(healthy_inputs(5)) | stack.submit_as_batch(healthy_inputs(40))
    stack.api.kill()
    hold.unlink()
    stack.start_api()
    stack.assert_all_scored(jobs)


def test_a_job_that_kills_its_workers_fails_alone_and_can_be_retried(fragile):
    (fragile.folder / "poison").touch()
    fragile.start_worker()
    jobs = fragile.submit_as_batch([POISON_HAND, *healthy_inputs(30)])
    poison, *others = jobs

    failed = fragile.client.job(poison, wait=90)
    assert (failed.status, failed.error.code) == ("failed", "attempts_exhausted")
    assert failed.attempts == 1 + MAX_ATTEMPTS
    fragile.assert_all_scored({job_id: jobs[job_id] for job_id in others})

    (fragile.folder / "poison").unlink()
    assert fragile.client.retry(poison).error is None
    fragile.assert_all_scored(jobs)
    assert attempts(fragile, [poison]) == [failed.attempts + 1]


@pytest.mark.parametrize(
    ("stop", "monitoring_off_and_on"),
    [(signal.SIGINT, "true"), (signal.SIGTERM, "false")],
    indirect=["monitoring_off_and_on"],
)
@pytest.mark.usefixtures("monitoring_off_and_on")
def test_a_stopped_worker_finishes_its_job_and_leaves_the_rest(steady, hold, stop):
    worker = steady.start_worker(concurrency=1)
    slow = start_slow_jobs(steady, 1)
    waiting = steady.submit_all(healthy_inputs(5))
    with ThreadPoolExecutor() as pool:
        stopping = pool.submit(worker.stop, stop)
        worker.wait_for_log("is stopping")
        hold.unlink()
        assert stopping.result() == 0
    assert steady.client.job(*slow).status == "succeeded"
    steady.start_worker()
    steady.assert_all_scored(slow | waiting)
    assert set(attempts(steady, slow | waiting)) == {1}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_a_stopped_embedded_server_answers_waiters_and_finishes_its_job(new_stack, hold, stop):
    stack = new_stack(command=FRAGILE_COMMAND).start_all()
    jobs = start_slow_jobs(stack, 1)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(stack.http.post, "/v1/jobs?wait=60", content=EXAMPLE)
        eventually(lambda: stack.count("jobs") == 2)
        stopping = pool.submit(stack.api.stop, stop)
        assert waiting.result().status_code == 202
        hold.unlink()
        assert stopping.result() == 0
    assert "Traceback" not in stack.api.log
    assert stack.count("jobs WHERE status = 'running'") == 0
    stack.start_api()
    stack.assert_all_scored(jobs | {waiting.result().json()["id"]: EXAMPLE})
