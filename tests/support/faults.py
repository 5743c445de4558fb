"""Steps that the fault tests share."""

import asyncio

from camelcards.infra.messaging.notifications import Notifier
from camelcards.infra.settings import Settings
from tests.support.fragile import SLOW_HAND
from tests.support.processes import eventually
from tests.support.samples import random_input

# This is for `Stack.count`. Other tests' databases share the server.
BLOCKED_SESSIONS = (
    "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


def healthy_inputs(count):
    return [random_input(seed) for seed in range(count)]


def start_slow_jobs(stack, count):
    """Submit jobs that will be held, and wait until each has a worker."""
    jobs = stack.submit_all(SLOW_HAND + content for content in healthy_inputs(count))
    eventually(lambda: all(stack.client.job(job_id).status == "running" for job_id in jobs))
    return jobs


def attempts(stack, jobs):
    return [stack.client.job(job_id).attempts for job_id in jobs]


def assert_notifications_arrive(url, fault=lambda: None):
    """Before and after `fault`. In a whole service, the poll would hide their loss."""
    sender, listener = (Notifier(Settings(broker_url=url)) for _ in range(2))
    heard = {}

    async def send_until_heard(topic):
        async with asyncio.timeout(90):
            while topic not in heard:
                sender.send({topic: "its document"})
                await asyncio.sleep(0.05)

    async def run():
        listening = asyncio.create_task(listener.listen(heard.update))
        await send_until_heard("before")
        await asyncio.to_thread(fault)
        await send_until_heard("after")
        listening.cancel()

    asyncio.run(run())
    assert heard["before"] == heard["after"] == "its document"
    return heard
