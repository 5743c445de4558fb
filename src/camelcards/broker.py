"""The sending side of Celery."""

import logging
import os
import ssl
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from camelcards.settings import Settings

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


@dataclass(frozen=True)
class Message:
    queue: str
    job_ids: list[UUID]
    id: UUID = field(default_factory=uuid4)


def wake_dispatcher() -> Message:
    """The message has no content: the database knows which deliveries are due."""
    return Message(DELIVERIES_QUEUE, job_ids=[])


def create_celery(settings: Settings, **configuration: Any) -> Celery:
    # Celery ranks its own environment variables above any configuration in code, so one meant for
    # another program would send our jobs to that program's broker.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery(
        "camelcards", broker=settings.broker_url or "memory://localhost/", set_as_current=False
    )
    app.config_from_object(
        {"task_ignore_result": True, "task_default_queue": SINGLES_QUEUE, **configuration}
    )
    if settings.broker_url is None:
        app.conf.broker_transport = "camelcards.memory_broker:MemoryTransport"
    if str(settings.broker_url).startswith("rediss:"):
        # Left to itself, kombu accepts any certificate.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return app


class Broker:
    """Never blocks for long. While Redis is unavailable, messages are left to the sweeper."""

    def __init__(self, settings: Settings) -> None:
        self._paused_until = self._next_wake_up = 0.0
        self._celery = create_celery(
            settings,
            task_publish_retry=False,
            broker_pool_acquire_timeout=TIMEOUT_SECONDS,
            broker_transport_options={
                "socket_timeout": TIMEOUT_SECONDS,
                "socket_connect_timeout": TIMEOUT_SECONDS,
                "max_retries": 0,
                "ack_emulation": False,
            },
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
            # A third of the time would go on describing the arguments for monitors, and on
            # declaring a queue, which neither broker needs.
            argsrepr="",
            kwargsrepr="",
            declare=(),
        )
