"""A worker in a thread of the API's process, on Celery's in-memory broker."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery.bootsteps import CLOSE  # type: ignore[attr-defined]

from camelcards.infra.runtime import Runtime
from camelcards.queue.heartbeat import WorkerHeartbeat
from camelcards.queue.workers import this_worker
from camelcards.service.score import told_to_stop
from camelcards_worker.app import create_worker_app, worker_options
from camelcards_worker.dispatcher import WebhookDispatcher

_GRACE_SECONDS = 20


@contextmanager
def embedded_worker(runtime: Runtime) -> Iterator[None]:
    """Run a worker during the block. On exit it finishes its jobs, and the rest stay queued."""
    ready, stopping = threading.Event(), threading.Event()
    dispatcher = WebhookDispatcher(runtime)
    # Not `app.Worker`, which takes over the signals and standard output.
    app: Any = create_worker_app(runtime, dispatcher)
    worker = app.WorkController(
        pool="solo",
        concurrency=1,
        ready_callback=lambda _: ready.set(),
        **worker_options(runtime.settings),
    )

    def work() -> None:
        app.set_current()
        worker.start()
        if not stopping.is_set():
            # Celery has logged the cause. Exit, or the API would accept jobs and never score them.
            os._exit(1)

    thread = threading.Thread(target=work, name="worker", daemon=True)
    thread.start()
    dispatcher.start()
    heartbeat = WorkerHeartbeat(runtime, this_worker(embedded=True))
    heartbeat.beat()
    heartbeat.start()
    ready.wait(_GRACE_SECONDS)
    try:
        yield
    finally:
        stopping.set()
        told_to_stop.set()
        worker.consumer.blueprint.state = CLOSE
        # A message wakes an idle worker, which otherwise checks its state every two seconds.
        runtime.broker.wake_workers(1)
        dispatcher.stop()
        thread.join(_GRACE_SECONDS)
        heartbeat.stop()
