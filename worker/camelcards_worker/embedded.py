"""A worker in a thread of the API's process, on Celery's in-memory broker."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery.bootsteps import CLOSE  # type: ignore[attr-defined]

from camelcards.broker import SINGLES_QUEUE, Message
from camelcards.runtime import Runtime
from camelcards_worker.app import NO_WORKER_GOSSIP, create_worker_app
from camelcards_worker.dispatcher import WebhookDispatcher
from camelcards_worker.score import told_to_stop

_GRACE_SECONDS = 20


@contextmanager
def embedded_worker(runtime: Runtime) -> Iterator[None]:
    """On leaving, the job in hand is finished. The rest stay queued in the database."""
    ready, leaving = threading.Event(), threading.Event()
    dispatcher = WebhookDispatcher(runtime)
    # Not `app.Worker`, which takes over the signals and standard output.
    app: Any = create_worker_app(runtime, dispatcher)
    worker = app.WorkController(
        pool="solo", concurrency=1, ready_callback=lambda _: ready.set(), **NO_WORKER_GOSSIP
    )

    def work() -> None:
        app.set_current()
        worker.start()
        if not leaving.is_set():
            # Celery has logged why. A server that went on would accept jobs and never score them.
            os._exit(1)

    thread = threading.Thread(target=work, name="worker", daemon=True)
    thread.start()
    dispatcher.start()
    ready.wait(_GRACE_SECONDS)
    try:
        yield
    finally:
        leaving.set()
        told_to_stop.set()
        worker.consumer.blueprint.state = CLOSE
        # An idle worker looks at its state only every two seconds, or after a message.
        runtime.broker.publish([Message(SINGLES_QUEUE, job_ids=[])])
        dispatcher.stop()
        thread.join(_GRACE_SECONDS)
