"""The Celery application that workers run, embedded or not."""

import logging
import os
import socket
from typing import Any

from celery import Celery
from kombu import Queue

from camelcards.infra.messaging.broker import (
    CONSUMER_OPTIONS,
    DELIVER_TASK,
    DELIVERIES_QUEUE,
    JOBS_QUEUE,
    SCORE_TASK,
    create_celery,
)
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.service.score import OUTAGE_RETRY_SECONDS, Scorer
from camelcards_worker.dispatcher import WebhookDispatcher
from camelcards_worker.monitoring import NoRetryEventDispatcher

log = logging.getLogger("camelcards.worker")

# An outage may hold up both the reading of the inputs and the commit.
_LONGEST_TASK_SECONDS = 2 * OUTAGE_RETRY_SECONDS + 300


class ScoringFailed(Exception):
    """A task failed. This names only the cause's type, since its text may quote an input."""


def create_worker_app(runtime: Runtime, dispatcher: WebhookDispatcher) -> Celery:
    queues = JOBS_QUEUE, DELIVERIES_QUEUE
    is_monitored = _is_monitored(runtime.settings)
    app = create_celery(
        runtime.settings,
        CONSUMER_OPTIONS,
        task_queues=[Queue(name, routing_key=name) for name in queues],
        # Hold no message beyond those being worked on, so that an idle worker can have it.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        # A job that hangs keeps renewing its lease, so something else has to end it.
        task_time_limit=_LONGEST_TASK_SECONDS,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # A job does not need the broker once it has begun.
        worker_cancel_long_running_tasks_on_connection_loss=False,
        # One process for each core that the container's CPU limit allows.
        worker_concurrency="auto",
        worker_enable_remote_control=is_monitored,
        worker_send_task_events=is_monitored,
    )
    app.events.dispatcher_cls = NoRetryEventDispatcher  # type: ignore[assignment]
    scorer = Scorer(runtime)

    @app.task(name=SCORE_TASK, shared=False)
    def score() -> list[str]:
        """Score the next jobs. Their ids are returned only for monitors, and stored nowhere."""
        try:
            return [str(job_id) for job_id in scorer.score_next_jobs()]
        except Exception as error:
            # Celery sends whatever a task raises to monitors.
            log.exception("Scoring failed")
            raise ScoringFailed(type(error).__name__) from None

    @app.task(name=DELIVER_TASK, shared=False)
    def deliver() -> None:
        dispatcher.wake()

    return app


def worker_options(settings: Settings) -> dict[str, Any]:
    """Return the arguments of Celery's worker that its configuration has no names for."""
    return {
        # Monitors tell workers apart by name, and a host may have several.
        "hostname": f"camelcards-{os.getpid()}@{socket.gethostname()}",
        "without_gossip": True,
        "without_mingle": True,
        "without_heartbeat": not _is_monitored(settings),
    }


def _is_monitored(settings: Settings) -> bool:
    """Return whether monitoring is on. No monitor can reach the embedded worker's broker."""
    return settings.celery_monitoring and settings.broker_url is not None
