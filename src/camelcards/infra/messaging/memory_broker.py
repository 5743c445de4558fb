"""Kombu's in-memory transport, changed so that a message wakes the worker without polling."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

_arrived = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _arrived.set()


class MemoryTransport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        queues: Any = self.cycle
        _arrived.clear()
        try:
            queues.get(self._deliver, timeout=timeout)
        except Empty:
            _arrived.wait(timeout)
