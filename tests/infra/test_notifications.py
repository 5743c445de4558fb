from camelcards.infra.messaging.notifications import Notifier
from camelcards.infra.settings import Settings
from tests.support.faults import assert_notifications_arrive


def test_notifications_travel_by_redis_and_again_after_an_outage(redis):
    def outage():
        redis.stop()
        Notifier(Settings(broker_url=redis.url)).send({"lost": None})
        redis.start()

    assert "lost" not in assert_notifications_arrive(redis.url, outage)
