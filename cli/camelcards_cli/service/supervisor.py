"""Run several API processes for `serve --processes`, and replace any that dies.

uvicorn's `workers` run only its stock server, which on SIGTERM holds a long poll for the whole
grace period and then drops it unanswered.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from camelcards_cli.output.terminal import FAILURE

OnReady = Callable[[], object]


def supervise(serve: Callable[[OnReady], None], count: int, on_ready: OnReady) -> int:
    """Keep `count` children running until SIGTERM or Ctrl-C. Returns the exit status."""
    # Spawn on every platform, so that no child inherits a connection or a thread.
    context = multiprocessing.get_context("spawn")
    stopping = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())
    children: list[BaseProcess] = []
    has_served = False
    try:
        while not stopping.is_set():
            children = [child for child in children if child.is_alive()]
            while len(children) < count and not stopping.is_set():
                ready_reader, ready_writer = context.Pipe(duplex=False)
                child = context.Process(target=_run_child, args=(serve, ready_writer.send_bytes))
                child.start()
                if ready_reader in wait([ready_reader, child.sentinel]):
                    children.append(child)
                elif not has_served:
                    return FAILURE
            if not has_served:
                has_served = True
                on_ready()
            wait([child.sentinel for child in children], timeout=0.2)
    finally:
        for each in children:
            each.terminate()
        for each in children:
            each.join()
    return 0


def _run_child(serve: Callable[[OnReady], None], send: Callable[[bytes], None]) -> None:
    def stop_with_the_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_with_the_parent, daemon=True).start()
    serve(lambda: send(b"ready"))
