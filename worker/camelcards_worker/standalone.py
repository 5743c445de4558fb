"""A worker process with a pool of children, on Redis."""

import logging
from pathlib import Path
from typing import Any

from billiard.process import current_process
from celery import signals

from camelcards.jobs.service import Service
from camelcards.jobs.sweeping import Sweeper
from camelcards_worker.app import WITHOUT_CHATTER, create_worker_app

log = logging.getLogger("camelcards.worker")

_ALIVE_INTERVAL_SECONDS = 5


def run_worker(service: Service, concurrency: int | None, alive_file: Path | None) -> int:
    """Work until SIGTERM or Ctrl-C, finish the jobs in hand, and return the exit status."""
    was_told_to_stop = False

    def start_child(**_: object) -> None:
        service.database.forget_inherited_connections()
        # In a child, because the parent must be able to fork again, and threads make that unsafe.
        if getattr(current_process(), "index", 0) == 0:
            Sweeper(service).start()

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

    signals.worker_shutting_down.connect(say_goodbye, weak=False)
    signals.worker_process_init.connect(start_child, weak=False)
    signals.worker_ready.connect(announce, weak=False)
    # Having any receiver for this signal keeps Celery from configuring logging its own way.
    signals.setup_logging.connect(lambda **_: None, weak=False)

    service.database.close()
    app: Any = create_worker_app(service)
    worker = app.Worker(
        pool="prefork",
        concurrency=concurrency,
        quiet=True,
        redirect_stdouts=False,
        **WITHOUT_CHATTER,
    )
    worker.start()
    return 0 if was_told_to_stop else int(worker.exitcode or 0)
