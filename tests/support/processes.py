"""Child processes that a test can kill, freeze and read the output of."""

import os
import random
import signal
import socket
import subprocess
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import psutil

# The system gives out no port below 32768 by itself, and each test process has its own thousand.
_FIRST_PORT = 20_000 + 1000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 12)
_PORTS = cycle(random.sample(range(_FIRST_PORT, _FIRST_PORT + 1000), 1000))


def eventually(condition, seconds=60):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s: {condition}"
        time.sleep(0.02)
    return value


def free_port():
    """Return a port that stays free while its server starts, or is stopped for a test."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_PORTS))) as listener:
            return listener.getsockname()[1]


def popen(command, **options):
    return subprocess.Popen([str(word) for word in command], start_new_session=True, **options)


class Process:
    def __init__(self, command, log_path, launch=popen, **options):
        self._log_path = log_path
        with Path(os.devnull).open("rb") as nothing, log_path.open("wb") as log:
            self._popen = launch(command, stdin=nothing, stdout=log, stderr=log, **options)
        self._process = psutil.Process(self._popen.pid)

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")

    @property
    def is_running(self):
        return self._popen.poll() is None

    def children(self):
        return self._process.children(recursive=True) if self.is_running else []

    def family(self):
        return [self._process, *self.children()] if self.is_running else []

    def wait_until(self, condition):
        def holds():
            was_running = self.is_running
            value = condition()
            assert value or was_running, f"The process ended:\n{self.log}"
            return value

        return eventually(holds)

    def wait_for_log(self, text):
        self.wait_until(lambda: text in self.log)

    def signal_family(self, number):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def freeze(self):
        self.signal_family(signal.SIGSTOP)

    def resume(self):
        self.signal_family(signal.SIGCONT)

    def kill(self):
        # Frozen first, so that a parent cannot replace a child between the two kills.
        self.freeze()
        self.signal_family(signal.SIGKILL)
        self._popen.wait()

    def stop(self, number=signal.SIGTERM):
        """Ask the process to end, and return its exit status."""
        self._popen.send_signal(number)
        return self.wait()

    def wait(self):
        return self._popen.wait(60)
