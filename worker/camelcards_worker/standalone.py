"""A worker process with a pool of children, on Redis."""

import logging
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from billiard.process import active_children, current_process
from billiard.reduction import ForkingPickler
from celery import Celery, signals
from celery.worker.consumer import Consumer
from redis import ResponseError

from camelcards.logs import configure_logging
from camelcards.runtime import Runtime
from camelcards.service.sweep import Sweeper
from camelcards.settings import Settings
from camelcards_worker.app import NO_WORKER_GOSSIP, create_worker_app
from camelcards_worker.dispatcher import WebhookDispatcher
from camelcards_worker.score import told_to_stop

log = logging.getLogger("camelcards.worker")

_ALIVE_INTERVAL_SECONDS = 5
_REFUSED_PAUSE_SECONDS = 1
# A spawned child imports everything again, which on a busy machine outlasts Celery's 4 seconds.
_CHILD_START_SECONDS = 60
# Celery tells a busy child nothing. This signal is harmless to one that is not listening yet.
# Windows does not have it, so there a child waits out an outage even when stopping.
_STOPPING: int | None = getattr(signal, "SIGURG", None)


class _BackoffConsumer(Consumer):
    """When Redis refuses a command, Celery would try again at once, and not say what Redis said."""

    def on_connection_error_after_connected(self, exc: Exception) -> None:
        super().on_connection_error_after_connected(exc)
        if isinstance(exc, ResponseError):
            log.warning("The broker refuses this worker: %s", exc)
            time.sleep(_REFUSED_PAUSE_SECONDS)


def run_worker(runtime: Runtime, concurrency: int | None, alive_file: Path | None) -> int:
    """Work until SIGTERM or Ctrl-C, finish the jobs in hand, and return the exit status."""
    was_told_to_stop = False

    def announce(sender: Any, **_: object) -> None:
        log.info("The worker is ready, with %d processes", sender.controller.concurrency)
        if alive_file:
            alive_file.touch()
            # The timer belongs to the loop that takes messages, and stops when that does.
            sender.timer.call_repeatedly(_ALIVE_INTERVAL_SECONDS, alive_file.touch)

    def say_goodbye(**_: object) -> None:
        nonlocal was_told_to_stop
        was_told_to_stop = True
        log.info("The worker is stopping, once the jobs in hand are finished")
        for child in active_children():
            with suppress(ProcessLookupError):
                if child.pid and _STOPPING:
                    os.kill(child.pid, _STOPPING)

    signals.worker_shutting_down.connect(say_goodbye, weak=False)
    signals.worker_ready.connect(announce, weak=False)

    runtime.database.close()
    app: Any = _create_app(runtime)
    # Where children are spawned, as on macOS, each gets the app pickled, which loses its tasks.
    ForkingPickler.register(type(app), lambda _: (_create_app_afresh, (runtime.settings,)))  # type: ignore[attr-defined]
    worker = app.Worker(
        pool="prefork",
        consumer_cls=_BackoffConsumer,
        concurrency=concurrency,
        quiet=True,
        redirect_stdouts=False,
        **NO_WORKER_GOSSIP,
    )
    worker.start()
    return 0 if was_told_to_stop else int(worker.exitcode or 0)


def _create_app(runtime: Runtime) -> Celery:
    dispatcher = WebhookDispatcher(runtime)

    def start_child(**_: object) -> None:
        runtime.database.forget_inherited_connections()
        if _STOPPING:
            signal.signal(_STOPPING, lambda *_: told_to_stop.set())
        dispatcher.start()
        # In a child, because the parent must be able to fork again, and threads make that unsafe.
        if getattr(current_process(), "index", 0) == 0:
            Sweeper(runtime).start()

    signals.worker_process_init.connect(start_child, weak=False)
    signals.worker_process_shutdown.connect(lambda **_: dispatcher.stop(), weak=False)
    # Having any receiver for this signal keeps Celery from configuring logging its own way.
    signals.setup_logging.connect(lambda **_: None, weak=False)

    app = create_worker_app(runtime, dispatcher)
    app.conf.update(
        # Redis answers with an error while it is a replica, or full. That passes too.
        broker_channel_error_retry=True,
        worker_proc_alive_timeout=_CHILD_START_SECONDS,
    )
    return app


def _create_app_afresh(settings: Settings) -> Celery:
    configure_logging(settings)
    return _create_app(Runtime(settings))
