"""The poller in this process. Work that is done `elsewhere` sends it no notification."""

import asyncio
import time
from contextlib import closing

import pytest

from camelcards.events.record import feed_topic
from camelcards.infra.runtime import Runtime
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.jobs import Job
from camelcards.service.delete import delete_job
from camelcards_api.concurrency.long_poll import LongPoller
from tests.support.direct import job_ids, run_jobs, submit_batch, submit_job

SUCCEEDED, FAILED = (
    feed_topic(DEFAULT_PROJECT.key, f"job.{end}") for end in ("succeeded", "failed")
)


@pytest.fixture
def elsewhere(runtime):
    other = Runtime(runtime.settings)
    with closing(other.database):
        yield other


def watching(runtime, scenario):
    """`scenario` gets a way to wait for a topic, which fails if only time ends the wait."""

    async def run():
        poller, began = LongPoller(runtime), time.monotonic()
        poller.start()
        await asyncio.sleep(0)
        async with asyncio.timeout(30):
            return await scenario(lambda topic: poller.wait([str(topic)], began, began + 60))

    return asyncio.run(run())


def test_a_notification_that_comes_before_the_wait_brings_the_finished_job(runtime):
    job = submit_job(runtime, "AAAAA 7")

    async def scenario(wait):
        run_jobs(runtime, [job.id])
        await asyncio.sleep(0)
        return await wait(job.id)

    assert Job.model_validate_json(watching(runtime, scenario)).answers.part1 == 7


def test_with_every_notification_lost_the_poll_wakes_just_those_whose_work_has_ended(
    runtime, elsewhere
):
    batch = submit_batch(runtime, ["AAAAA 1"] * 2)
    in_the_batch = job_ids(runtime)
    finished, deleted, queued = (submit_job(runtime, "AAAAA 1").id for _ in range(3))

    async def scenario(wait):
        run_jobs(elsewhere, [finished, *in_the_batch])
        elsewhere.transact(delete_job, DEFAULT_PROJECT, deleted)
        still_waiting = asyncio.create_task(wait(queued))
        topics = finished, deleted, batch.id, SUCCEEDED
        return await asyncio.gather(*map(wait, topics)), still_waiting.done()

    assert watching(runtime, scenario) == ([None] * 4, False)


@pytest.mark.parametrize("by", ["notification", "poll"])
def test_an_event_wakes_only_those_who_wait_for_its_type(runtime, elsewhere, by):
    job = submit_job(runtime, "AAAAA 1")

    async def run():
        poller = LongPoller(runtime)
        poller.start()

        def wait(topic):
            now = time.monotonic()
            return asyncio.create_task(poller.wait([topic], now, now + 60))

        # The first poll of a feed has nothing to compare with, and wakes everyone.
        await wait(FAILED)
        await asyncio.sleep(0.02)
        succeeded, failed = wait(SUCCEEDED), wait(FAILED)
        await asyncio.sleep(0)
        run_jobs(runtime if by == "notification" else elsewhere, [job.id])
        await asyncio.wait_for(succeeded, 30)
        await asyncio.sleep(0)
        return failed.done()

    assert not asyncio.run(run())


def test_a_notification_that_was_evicted_before_the_wait_still_ends_it(runtime):
    async def run():
        poller, began = LongPoller(runtime), time.monotonic()
        poller.start()
        await asyncio.sleep(0)
        runtime.notifier.send(dict.fromkeys([SUCCEEDED, *map(str, range(5000))]))
        await asyncio.sleep(0)
        waiting = asyncio.create_task(poller.wait([SUCCEEDED], began, began + 60))
        await asyncio.sleep(0)
        return waiting.done()

    assert asyncio.run(run())


def test_the_poll_outlives_a_query_that_fails(runtime, elsewhere, caplog):
    job = submit_job(runtime, "AAAAA 1")

    def rename(old, new):
        with elsewhere.database.writing() as connection:
            connection.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")

    async def scenario(wait):
        run_jobs(elsewhere, [job.id])
        rename("batches", "hidden")
        waiting = asyncio.create_task(wait(job.id))
        while "A poll failed" not in caplog.text:
            await asyncio.sleep(0.05)
        rename("hidden", "batches")
        return await waiting

    assert watching(runtime, scenario) is None
