"""How Celery reaches the broker, and the sending of messages."""

import logging
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from camelcards.infra.messaging.broker_url import BrokerURL
from camelcards.infra.settings import Settings

log = logging.getLogger(__name__)

SCORE_TASK = "camelcards.score_jobs"
DELIVER_TASK = "camelcards.deliver"
# Two queues, so that a project's lone job does not wait for the backlog's next message.
SINGLES_QUEUE = "camelcards.singles"
BACKLOG_QUEUE = "camelcards.batches"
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


@dataclass(frozen=True)
class Message:
    queue: str
    job_ids: list[UUID]
    id: UUID = field(default_factory=uuid4)


def wake_dispatcher() -> Message:
    """The message has no content: the database knows which deliveries are due."""
    return Message(DELIVERIES_QUEUE, job_ids=[])


def sentinel_options(url: BrokerURL, timeout: float) -> dict[str, Any]:
    """For the connections to the sentinels, which inherit nothing from the master's."""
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
            "task_default_queue": SINGLES_QUEUE,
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
    """Never blocks for long. While Redis is unavailable, messages are left to the sweeper."""

    def __init__(self, settings: Settings) -> None:
        self._paused_until = self._next_wake_up = 0.0
        # Describing a task's arguments takes time, and only monitors show them.
        self._argsrepr = None if settings.celery_monitoring else ""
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

    def publish(self, messages: Iterable[Message]) -> None:
        if time.monotonic() < self._paused_until:
            return
        try:
            for message in messages:
                if message.queue != DELIVERIES_QUEUE:
                    self._send(message, SCORE_TASK, [str(job_id) for job_id in message.job_ids])
                elif time.monotonic() >= self._next_wake_up:
                    self._next_wake_up = time.monotonic() + WAKE_UP_INTERVAL_SECONDS
                    self._send(message, DELIVER_TASK)
        except BROKER_ERRORS as error:
            self._paused_until = time.monotonic() + PAUSE_AFTER_FAILURE_SECONDS
            log.warning("The broker is unavailable. Jobs will be sent when it is back: %s", error)

    def queue_length(self, queue: str) -> int | None:
        """How many messages a queue holds, or None if the broker is unavailable."""
        try:
            with self._celery.connection_for_write() as connection:
                channel: Any = connection.default_channel
                return int(channel.queue_declare(queue).message_count)
        except BROKER_ERRORS as error:
            log.warning("The broker is unavailable: %s", error)
            return None

    def _send(self, message: Message, task: str, *args: object) -> None:
        self._celery.send_task(
            task,
            args,
            queue=message.queue,
            task_id=str(message.id),
            ignore_result=True,
            argsrepr=self._argsrepr,
            kwargsrepr="",
            # Declaring the queue takes time, and neither broker needs it.
            declare=(),
        )
