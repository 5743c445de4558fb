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
from celery.exceptions import OperationalError
from kombu.exceptions import KombuError
from redis import RedisError

from camelcards.settings import Settings

log = logging.getLogger(__name__)

SCORE_TASK = "camelcards.score_jobs"
# Two queues, so that a single job never waits behind a backlog of batches.
SINGLES_QUEUE = "camelcards.singles"
BATCHES_QUEUE = "camelcards.batches"

_TIMEOUT_SECONDS = 0.3
_PAUSE_AFTER_FAILURE_SECONDS = 1
_BROKER_ERRORS = (OperationalError, KombuError, RedisError, OSError)


@dataclass(frozen=True)
class Message:
    queue: str
    job_ids: list[UUID]
    id: UUID = field(default_factory=uuid4)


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
    if str(settings.broker_url).startswith("rediss:"):
        # Left to itself, kombu accepts any certificate.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return app


class Broker:
    """Never blocks for long and never raises: the sweeper makes up for what is not sent."""

    def __init__(self, settings: Settings) -> None:
        self._paused_until = 0.0
        self._celery = create_celery(
            settings,
            task_publish_retry=False,
            broker_pool_acquire_timeout=_TIMEOUT_SECONDS,
            broker_transport_options={
                "socket_timeout": _TIMEOUT_SECONDS,
                "socket_connect_timeout": _TIMEOUT_SECONDS,
                "max_retries": 0,
                "ack_emulation": False,
            },
        )

    def publish(self, messages: Iterable[Message]) -> None:
        if time.monotonic() < self._paused_until:
            return
        try:
            for message in messages:
                self._celery.send_task(
                    SCORE_TASK,
                    args=[[str(job_id) for job_id in message.job_ids]],
                    queue=message.queue,
                    task_id=str(message.id),
                    ignore_result=True,
                )
        except _BROKER_ERRORS as error:
            self._paused_until = time.monotonic() + _PAUSE_AFTER_FAILURE_SECONDS
            log.warning("The broker is away. Jobs will be sent when it is back: %s", error)

    def waiting_messages(self, queue: str) -> int | None:
        """How many messages a queue holds, or None if the broker is away."""
        try:
            with self._celery.connection_for_write() as connection:
                channel: Any = connection.default_channel
                return int(channel.queue_declare(queue).message_count)
        except _BROKER_ERRORS:
            return None
