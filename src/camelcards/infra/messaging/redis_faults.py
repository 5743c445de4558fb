"""Find out whether a Redis that answers is set up in a way that the service cannot use."""

from contextlib import suppress
from enum import Enum

import redis
from redis.exceptions import NoPermissionError

from camelcards.infra.messaging.broker import BROKER_ERRORS, TIMEOUT_SECONDS
from camelcards.infra.messaging.broker_url import BrokerURL
from camelcards.infra.messaging.notifications import channel_of, redis_client
from camelcards.infra.settings import Settings


class RedisFault(Enum):
    CLUSTER = (
        "Redis is in cluster mode, which is not supported.",
        "Set CAMELCARDS_BROKER_URL to a single server, or to Sentinel.",
    )
    NO_CHANNELS = (
        "The Redis user may not use channels, which notifications and Celery's monitoring need.",
        "Allow them in Redis: ACL SETUSER NAME allchannels +@pubsub",
    )


def find_redis_fault(settings: Settings) -> RedisFault | None:
    """Return the fault, if any. An outage is none, since the service outlasts it."""
    if settings.broker_url is None:
        return None
    url = BrokerURL.parse(settings.broker_url)
    try:
        # A cluster would refuse to connect to any database but 0.
        with redis_client(redis, url, TIMEOUT_SECONDS, retry=None, db=0) as client:
            with suppress(NoPermissionError):  # The service itself does not need INFO.
                if client.info("cluster").get("cluster_enabled"):
                    return RedisFault.CLUSTER
            client.publish(channel_of(url), "{}")
            if settings.celery_monitoring:
                with client.pubsub() as commands:
                    commands.psubscribe(f"/{url.db}.celery.pidbox")
                    commands.get_message(timeout=TIMEOUT_SECONDS)
    except NoPermissionError:
        return RedisFault.NO_CHANNELS
    except BROKER_ERRORS:
        pass
    return None
