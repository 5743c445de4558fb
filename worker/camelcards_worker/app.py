"""The Celery application that workers run, embedded or not."""

from uuid import UUID

from celery import Celery
from kombu import Queue

from camelcards.broker import (
    BACKLOG_QUEUE,
    DELIVER_TASK,
    DELIVERIES_QUEUE,
    SCORE_TASK,
    SINGLES_QUEUE,
    create_celery,
)
from camelcards.runtime import Runtime
from camelcards_worker.dispatcher import WebhookDispatcher
from camelcards_worker.heartbeat import Heartbeat
from camelcards_worker.score import LONGEST_TASK_SECONDS, score_jobs

_REDIS_OPTIONS = {
    # Redis has no acknowledgements, and kombu's imitation of them can stop a busy worker from
    # consuming after Redis restarts. Leases recover lost jobs instead.
    "ack_emulation": False,
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "socket_keepalive": True,
}


def create_worker_app(runtime: Runtime, dispatcher: WebhookDispatcher) -> Celery:
    queues = SINGLES_QUEUE, BACKLOG_QUEUE, DELIVERIES_QUEUE
    app = create_celery(
        runtime.settings,
        task_queues=[Queue(name, routing_key=name) for name in queues],
        # Hold no message beyond those being worked on, so that an idle worker can have it.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        # A job that hangs keeps renewing its lease, so something else has to end it.
        task_time_limit=LONGEST_TASK_SECONDS,
        broker_transport_options=_REDIS_OPTIONS if runtime.settings.broker_url else {},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # A job does not need the broker once it has begun.
        worker_cancel_long_running_tasks_on_connection_loss=False,
        # Remote control is not needed, and its connection breaks when Redis restarts.
        worker_enable_remote_control=False,
    )
    heartbeat = Heartbeat(runtime)

    @app.task(name=SCORE_TASK, shared=False)
    def score(job_ids: list[str]) -> None:
        score_jobs(runtime, heartbeat, [UUID(job_id) for job_id in job_ids])

    @app.task(name=DELIVER_TASK, shared=False)
    def deliver() -> None:
        dispatcher.wake()

    return app


NO_WORKER_GOSSIP = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
