"""The poll would hide notifications that never arrive, so they are tested without it."""

import asyncio

from camelcards.notifications import Notifier
from camelcards.settings import Settings


def test_notifications_travel_by_redis_and_again_after_an_outage(redis):
    sender, listener = (Notifier(Settings(broker_url=redis.url)) for _ in range(2))
    heard = {}

    async def send_until_heard(topic):
        async with asyncio.timeout(30):
            while topic not in heard:
                sender.send({topic: "its document"})
                await asyncio.sleep(0.05)

    async def run():
        listening = asyncio.create_task(listener.listen(heard.update))
        await send_until_heard("before")
        redis.stop()
        sender.send({"lost": None})
        redis.start()
        await send_until_heard("after")
        listening.cancel()

    asyncio.run(run())
    assert heard == {"before": "its document", "after": "its document"}
