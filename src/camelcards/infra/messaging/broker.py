"""How Celery reaches the broker, and the empty messages that wake workers."""

import logging
import os
import time
from collections.abc import Mapping
from typing import Any

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from camelcards.infra.messaging.broker_url import BrokerURL
from camelcards.infra.settings import Settings

log = logging.getLogger(__name__)

SCORE_TASK = "camelcards.score_jobs"
DELIVER_TASK = "camelcards.deliver"
JOBS_QUEUE = "camelcards"
DELIVERIES_QUEUE = "camelcards.deliveries"
# A woken webhook dispatcher polls again after this long, so more wake-up messages are needless.
WAKE_UP_INTERVAL_SECONDS = 0.1

TIMEOUT_SECONDS = 0.3
PAUSE_AFTER_FAILURE_SECONDS = 1
# UnicodeError is what looking up a malformed host name raises.
BROKER_ERRORS = (KombuError, RedisError, OSError, UnicodeError)
# For workers and monitors, which can wait longer than a request that publishes.
CONSUMER_OPTIONS = {
    # Short, because while Redis hangs each of Celery's timers blocks the worker for this long.
    "socket_timeout": 2,
    "socket_connect_timeout": 2,
    "socket_keepalive": True,
    # How soon a worker notices a server that hangs or is cut off, and asks the sentinels again.
    "health_check_interval": 5,
}


def sentinel_options(url: BrokerURL, timeout: float) -> dict[str, Any]:
    """Return the options for connecting to the sentinels, which inherit none of the master's."""
    return {
        "username": url.sentinel_username,
        "password": url.sentinel_password,
        "socket_timeout": timeout,
        "socket_connect_timeout": timeout,
        "ssl": bool(url.tls),
        **url.tls,
    }


def create_celery(
    settings: Settings, redis_options: Mapping[str, Any], **configuration: Any
) -> Celery:
    # Celery ranks its own environment variables above any configuration in code, so one meant for
    # another program would send our jobs to that program's broker.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("camelcards", set_as_current=False)
    app.config_from_object(
        {
            "task_ignore_result": True,
            "task_default_queue": JOBS_QUEUE,
            **_broker_configuration(settings, redis_options),
            **configuration,
        }
    )
    return app


def _broker_configuration(settings: Settings, redis_options: Mapping[str, Any]) -> dict[str, Any]:
    if settings.broker_url is None:
        transport = "camelcards.infra.messaging.memory_broker:MemoryTransport"
        return {"broker_url": "memory://localhost/", "broker_transport": transport}
    url = BrokerURL.parse(settings.broker_url)
    # Redis has no acknowledgements, and kombu's imitation of them can stop a busy worker from
    # consuming after Redis restarts. Leases recover lost jobs instead.
    options = {"ack_emulation": False, **redis_options}
    if url.master_name:
        options["master_name"] = url.master_name
        options["sentinel_kwargs"] = sentinel_options(url, options["socket_connect_timeout"])
    return {
        "broker_url": url.for_celery,
        "broker_use_ssl": url.tls or False,
        "broker_transport_options": options,
    }


class Broker:
    """This wakes workers, and never blocks for long. The sweeper makes up for what Redis misses."""

    def __init__(self, settings: Settings) -> None:
        self._paused_until = self._next_wake_up = 0.0
        self._celery = create_celery(
            settings,
            {
                "socket_timeout": TIMEOUT_SECONDS,
                "socket_connect_timeout": TIMEOUT_SECONDS,
                "max_retries": 0,
            },
            task_publish_retry=False,
            broker_pool_acquire_timeout=TIMEOUT_SECONDS,
        )

    def wake_workers(self, count: int) -> None:
        """See that at least this many messages wait for a worker."""
        self._top_up(JOBS_QUEUE, SCORE_TASK, count)

    def wake_dispatcher(self) -> None:
        if time.monotonic() >= self._next_wake_up:
            self._next_wake_up = time.monotonic() + WAKE_UP_INTERVAL_SECONDS
            self._top_up(DELIVERIES_QUEUE, DELIVER_TASK, 1)

    def is_up(self) -> bool:
        try:
            with self._celery.connection_for_write() as connection:
                _queue_length(connection.default_channel, JOBS_QUEUE)
        except BROKER_ERRORS as error:
            log.warning("The broker is unavailable: %s", error)
            return False
        return True

    def _top_up(self, queue: str, task: str, count: int) -> None:
        """Send only what is missing, so that the broker stays small whatever the backlog."""
        if time.monotonic() < self._paused_until:
            return
        try:
            with self._celery.producer_or_acquire() as producer:
                for _ in range(count - _queue_length(producer.channel, queue)):
                    self._celery.send_task(
                        task, queue=queue, producer=producer, ignore_result=True, declare=()
                    )
        except BROKER_ERRORS as error:
            self._paused_until = time.monotonic() + PAUSE_AFTER_FAILURE_SECONDS
            log.warning("The broker is unavailable. Jobs will run when it is back: %s", error)


def _queue_length(channel: Any, queue: str) -> int:
    return int(channel.queue_declare(queue).message_count)
