"""No process, project or locked table can keep the others from going on."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import psycopg
import pytest

from camelcards.client import Client
from tests.support.faults import healthy_inputs, start_slow_jobs
from tests.support.fragile import SLOW_HAND
from tests.support.processes import eventually
from tests.support.samples import EXAMPLE
from tests.support.stack import FRAGILE_COMMAND

# The server ends a frozen process's transaction after a few seconds. This names who waits for it.
WAITING_FOR_IT = (
    "pg_stat_activity WHERE pg_blocking_pids(pid) && ARRAY(SELECT pid FROM pg_stat_activity"
    " WHERE state = 'idle in transaction' AND state_change < now() - interval '0.5 s')"
)


@pytest.fixture
def stack(new_stack, postgres, redis):
    """With such a lease, nothing here can be the work of its expiry."""
    url = postgres.new_migrated_database()
    stack = new_stack(url, FRAGILE_COMMAND, broker_url=redis.url, lease_seconds=3600)
    stack.start_api()
    return stack


def wait_until_frozen(process):
    eventually(lambda: any(each.status() == psutil.STATUS_STOPPED for each in process.family()))


def wait_for_successes(stack, count):
    def are_done():
        assert not stack.count(WAITING_FOR_IT)
        return stack.count("jobs WHERE status = 'succeeded'") == count

    eventually(are_done)


def test_all_twelve_processes_of_a_worker_join_a_backlog(stack, hold):
    stack.start_worker(concurrency=12)
    jobs = stack.submit_as_batch([SLOW_HAND] * 300)
    eventually(lambda: stack.count("jobs WHERE status = 'running'") == 300)
    hold.unlink()
    stack.assert_all_scored(jobs)


def test_a_worker_frozen_in_its_last_transaction_holds_up_only_its_own_jobs(stack):
    stack.submit_as_batch(["AAAAA 1"] * 500)
    (stack.folder / "freeze-before-commit").touch()
    wait_until_frozen(stack.start_worker())
    wait_for_successes(stack, 475)


def test_a_frozen_worker_that_swallows_a_message_holds_up_no_job(stack):
    stack.start_worker(concurrency=1).freeze()
    jobs = stack.submit_all(healthy_inputs(1))
    stack.start_worker(concurrency=1)
    stack.assert_all_scored(jobs)


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/boards/club/entries?player=ada"])
def test_a_frozen_api_holds_up_no_job_and_soon_loses_its_board(stack, path):
    stack.sql("UPDATE projects SET max_backlog = 1000")
    stack.client.create_board("club", kind="winnings")
    frozen, http = stack.api, stack.http
    stack._port = 0  # The second API needs an address of its own.
    stack.start_all()
    with ThreadPoolExecutor() as pool:
        (stack.folder / "freeze-before-commit").touch()
        pool.submit(http.post, path, content=EXAMPLE)
        try:
            wait_until_frozen(frozen)
            pool.submit(stack.submit_as_batch, ["AAAAA 1"] * 100)
            wait_for_successes(stack, 100)
            entry = stack.http.post("/v1/boards/club/entries?player=bob&wait=60", content=EXAMPLE)
            assert entry.json()["status"] == "succeeded"
        finally:
            frozen.kill()


def test_a_batch_finishes_behind_a_steady_stream_of_its_projects_single_jobs(stack):
    stop = threading.Event()

    def send_large_singles():
        with Client(stack.url) as client:
            while not stop.is_set():
                client.submit("AAAAA 100\n" * 15_000, wait=60)

    with ThreadPoolExecutor(8) as pool:
        for _ in range(8):
            pool.submit(send_large_singles)
        try:
            eventually(lambda: stack.count("jobs") == 8)
            batch = stack.client.submit_batch([("input", "AAAAA 1")] * 50)
            stack.start_worker(concurrency=1)
            assert stack.client.batch(batch.id, wait=60).finished
        finally:
            stop.set()
    finished_at = max(job.finished_at for job in stack.client.batch_jobs(batch.id))
    singles = [job for job in stack.client.jobs() if not job.batch_id]
    assert sum(job.finished_at < finished_at for job in singles) <= 3


@contextmanager
def locked_table(stack, table):
    with psycopg.connect(stack.settings["database_url"]) as holder:
        holder.execute(f"LOCK TABLE {table}")
        yield


def test_recovery_goes_on_while_the_boards_are_locked_and_the_failing_duty_is_named(
    fragile, redis, hold
):
    def metrics():
        return fragile.http.get("/metrics").text

    worker = fragile.start_worker()
    jobs = start_slow_jobs(fragile, 1)
    with locked_table(fragile, "boards"):
        worker.kill()
        hold.unlink()
        jobs |= fragile.submit_all(healthy_inputs(1))
        redis.client.flushall()
        fragile.start_worker()
        fragile.assert_all_scored(jobs)
        eventually(lambda: 'camelcards_duty_failing{duty="finalize_boards"} 1' in metrics())
        status = fragile.run("status", **fragile.settings)
        assert status.returncode == 1
        assert "duty finalize_boards keeps failing" in status.stdout
    eventually(lambda: 'camelcards_duty_failing{duty="finalize_boards"} 0' in metrics())


def test_even_the_duty_that_only_reads_gives_up_on_a_locked_table(stack):
    stack.start_worker()
    with locked_table(stack, "jobs"):
        eventually(lambda: stack.count("failing_duties WHERE name = 'wake_workers'"))
