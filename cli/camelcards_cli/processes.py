"""Keep several copies of the server running."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from camelcards_cli.terminal import FAILURE

OnReady = Callable[[], object]


def supervise(serve: Callable[[OnReady], None], count: int, on_ready: OnReady) -> int:
    """Until SIGTERM or Ctrl-C, replacing any that dies. Returns the exit status."""
    # Spawned, as they are on macOS and Windows, and so with nothing inherited.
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
                hears, tells = context.Pipe(duplex=False)
                child = context.Process(target=_run_child, args=(serve, tells.send_bytes))
                child.start()
                if hears in wait([hears, child.sentinel]):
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


def _run_child(serve: Callable[[OnReady], None], tell: Callable[[bytes], None]) -> None:
    def stop_with_the_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_with_the_parent, daemon=True).start()
    serve(lambda: tell(b"ready"))
