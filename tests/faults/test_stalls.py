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

# The server ends a frozen process's transaction after a few seconds. This names who waits for it.
WAITING_FOR_IT = (
    "pg_stat_activity WHERE pg_blocking_pids(pid) && ARRAY(SELECT pid FROM pg_stat_activity"
    " WHERE state = 'idle in transaction' AND state_change < now() - interval '0.5 s')"
)


def wait_until_frozen(process):
    eventually(lambda: any(each.status() == psutil.STATUS_STOPPED for each in process.family()))


def wait_for_successes(stack, count):
    def are_done():
        assert not stack.count(WAITING_FOR_IT)
        return stack.count("jobs WHERE status = 'succeeded'") == count

    eventually(are_done)


def test_all_twelve_processes_of_a_worker_join_a_backlog(steady, hold):
    steady.start_worker(concurrency=12)
    jobs = steady.submit_as_batch([SLOW_HAND] * 300)
    eventually(lambda: steady.count("jobs WHERE status = 'running'") == 300)
    hold.unlink()
    steady.assert_all_scored(jobs)


def test_a_worker_frozen_in_its_last_transaction_holds_up_only_its_own_jobs(steady):
    steady.submit_as_batch(["AAAAA 1"] * 500)
    (steady.folder / "freeze-before-commit").touch()
    wait_until_frozen(steady.start_worker())
    wait_for_successes(steady, 475)


def test_a_frozen_worker_that_swallows_a_message_holds_up_no_job(steady):
    steady.start_worker(concurrency=1).freeze()
    jobs = steady.submit_all(healthy_inputs(1))
    steady.start_worker(concurrency=1)
    steady.assert_all_scored(jobs)


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/boards/club/entries?player=ada"])
def test_a_frozen_api_holds_up_no_job_and_soon_loses_its_board(steady, path):
    steady.sql("UPDATE projects SET max_backlog = 1000")
    steady.client.create_board("club", kind="winnings")
    frozen, http = steady.api, steady.http
    steady._port = 0  # The second API needs an address of its own.
    steady.start_all()
    with ThreadPoolExecutor() as pool:
        (steady.folder / "freeze-before-commit").touch()
        pool.submit(http.post, path, content=EXAMPLE)
        try:
            wait_until_frozen(frozen)
            pool.submit(steady.submit_as_batch, ["AAAAA 1"] * 100)
            wait_for_successes(steady, 100)
            entry = steady.http.post("/v1/boards/club/entries?player=bob&wait=60", content=EXAMPLE)
            assert entry.json()["status"] == "succeeded"
        finally:
            frozen.kill()


def test_a_batch_finishes_behind_a_steady_stream_of_its_projects_single_jobs(steady):
    stop = threading.Event()

    def send_large_singles():
        with Client(steady.url) as client:
            while not stop.is_set():
                client.submit("AAAAA 100\n" * 15_000, wait=60)

    with ThreadPoolExecutor(8) as pool:
        for _ in range(8):
            pool.submit(send_large_singles)
        try:
            eventually(lambda: steady.count("jobs") == 8)
            batch = steady.client.submit_batch([("input", "AAAAA 1")] * 50)
            steady.start_worker(concurrency=1)
            assert steady.client.batch(batch.id, wait=60).finished
        finally:
            stop.set()
    finished_at = max(job.finished_at for job in steady.client.batch_jobs(batch.id))
    singles = [job for job in steady.client.jobs() if not job.batch_id]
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


def test_even_the_duty_that_only_reads_gives_up_on_a_locked_table(steady):
    steady.start_worker()
    with locked_table(steady, "jobs"):
        eventually(lambda: steady.count("failing_duties WHERE name = 'wake_workers'"))
