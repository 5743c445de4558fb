"""A worker process with a pool of children, on Redis."""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from billiard.process import active_children
from billiard.reduction import ForkingPickler
from celery import Celery, signals
from celery.worker.consumer import Consumer
from redis import ResponseError

from camelcards.infra.logs import configure_logging
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.infra.tracing import start_tracing, stop_tracing
from camelcards.queue.heartbeat import WorkerHeartbeat
from camelcards.queue.workers import Worker, this_worker
from camelcards.service.score import told_to_stop
from camelcards.service.sweep import Sweeper
from camelcards_worker.app import create_worker_app, worker_options
from camelcards_worker.dispatcher import WebhookDispatcher

log = logging.getLogger("camelcards.worker")

_ALIVE_INTERVAL_SECONDS = 5
_REFUSED_PAUSE_SECONDS = 1
# A spawned child imports everything again, which on a busy machine outlasts Celery's 4 seconds.
_CHILD_START_SECONDS = 60
# Celery does not tell a busy child to stop. SIGURG is ignored by one that has no handler yet.
# Windows lacks it, so there a child keeps retrying through an outage even during shutdown.
_STOP_SIGNAL: int | None = getattr(signal, "SIGURG", None)


class _BackoffConsumer(Consumer):
    """This consumer logs a Redis error and pauses. Celery's would retry at once, in silence."""

    def on_connection_error_after_connected(self, exc: Exception) -> None:
        super().on_connection_error_after_connected(exc)
        if isinstance(exc, ResponseError):
            log.warning("The broker refuses this worker: %s", exc)
            time.sleep(_REFUSED_PAUSE_SECONDS)


def run_worker(runtime: Runtime, concurrency: int | None, alive_file: Path | None) -> int:
    """Run until SIGTERM or Ctrl-C, finish the running jobs, and return the exit status."""
    exit_status: int | None = None

    def on_ready(sender: Any, **_: object) -> None:
        log.info("The worker is ready, with a concurrency of %d", sender.controller.concurrency)
        if alive_file:
            alive_file.touch()
            # The consumer's loop runs this timer, so the file goes stale if that loop hangs.
            sender.timer.call_repeatedly(_ALIVE_INTERVAL_SECONDS, alive_file.touch)

    def on_shutdown(sig: str, **_: object) -> None:
        nonlocal exit_status
        # A child that cannot start sends SIGQUIT, after which Celery's own status varies.
        exit_status = exit_status or int(sig == "SIGQUIT")
        log.info("The worker is stopping, once the jobs in hand are finished")
        for child in active_children():
            with suppress(ProcessLookupError):
                if child.pid and _STOP_SIGNAL:
                    os.kill(child.pid, _STOP_SIGNAL)

    signals.worker_shutting_down.connect(on_shutdown, weak=False)
    signals.worker_ready.connect(on_ready, weak=False)

    identity = this_worker(embedded=False)
    lock_file = NamedTemporaryFile(prefix="camelcards-sweeper-")  # noqa: SIM115
    app: Any = _create_app(runtime, identity, lock_file.name)
    # Where children are spawned, as on macOS, each gets the app pickled, which loses its tasks.
    recreate = (_create_app_in_spawned_child, (runtime.settings, identity, lock_file.name))
    ForkingPickler.register(type(app), lambda _: recreate)  # type: ignore[attr-defined]
    worker = app.Worker(
        pool="prefork",
        consumer_cls=_BackoffConsumer,
        concurrency=concurrency,
        quiet=True,
        redirect_stdouts=False,
        **worker_options(runtime.settings),
    )
    identity.processes = worker.concurrency
    heartbeat = WorkerHeartbeat(runtime, identity)
    heartbeat.beat()  # A child sends the later ones.
    runtime.database.close()
    gc.freeze()  # So that the children's collections neither walk nor copy what is imported.
    try:
        worker.start()
    finally:
        heartbeat.stop()
        lock_file.close()
    return int(worker.exitcode or 0) if exit_status is None else exit_status


def _create_app(runtime: Runtime, identity: Worker, lock_path: str) -> Celery:
    dispatcher = WebhookDispatcher(runtime)

    def on_child_start(**_: object) -> None:
        with _stopping_the_worker_on_error():
            runtime.database.forget_inherited_connections()
            if _STOP_SIGNAL:
                signal.signal(_STOP_SIGNAL, lambda *_: told_to_stop.set())
            start_tracing()
            dispatcher.start()
            threading.Thread(target=sweep_and_beat, name="standby", daemon=True).start()

    def sweep_and_beat() -> None:
        # A child does this, because the parent must fork again, and threads make that unsafe.
        with _stopping_the_worker_on_error():
            _lock_until_exit(lock_path)
            Sweeper(runtime).start()
            WorkerHeartbeat(runtime, identity).start()

    def on_child_stop(**_: object) -> None:
        dispatcher.stop()
        stop_tracing()

    signals.worker_process_init.connect(on_child_start, weak=False)
    signals.worker_process_shutdown.connect(on_child_stop, weak=False)
    # Having any receiver for this signal keeps Celery from configuring logging its own way.
    signals.setup_logging.connect(lambda **_: None, weak=False)

    app = create_worker_app(runtime, dispatcher)
    app.conf.update(
        # Retry on Redis errors too: being a replica or out of memory is temporary.
        broker_channel_error_retry=True,
        worker_proc_alive_timeout=_CHILD_START_SECONDS,
    )
    return app


def _lock_until_exit(path: str) -> None:
    """Wait until no other child holds the lock. Without locks, as on Windows, all may sweep."""
    with suppress(ImportError, OSError):
        import fcntl

        fcntl.flock(os.open(path, os.O_RDWR), fcntl.LOCK_EX)


@contextmanager
def _stopping_the_worker_on_error() -> Iterator[None]:
    """Stop the worker if the block raises. Celery would log the error and go on without a part."""
    try:
        yield
    except Exception:
        log.exception("The worker cannot start")
        os.kill(os.getppid(), signal.SIGQUIT)


def _create_app_in_spawned_child(settings: Settings, identity: Worker, lock_path: str) -> Celery:
    configure_logging(settings)
    return _create_app(Runtime(settings), identity, lock_path)
