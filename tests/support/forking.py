"""Start the command quickly: a real process, forked from a server that has done its imports.

A cold start spends seconds on imports, and the tests start hundreds of processes.
"""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
import threading
from multiprocessing.connection import Connection, wait

# Only for speed: a module that is missing here is imported by each process that needs it.
_PRELOADED = [
    "camelcards.client",
    "camelcards.infra.messaging.memory_broker",
    "camelcards_cli.main",
    "camelcards_cli.service.server",
    "camelcards_worker.standalone",
    "bs4",
    "celery.app.amqp",
    "celery.apps.worker",
    "celery.concurrency.prefork",
    "celery.worker.components",
    "httpcore",
    "httptools",
    "kombu.transport.redis",
    "psycopg",
    "pytest",  # multiprocessing imports the parent's main script in every child.
    "rich.progress",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "uvloop",
]
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(_PRELOADED)
# An exit status can be read only once, and starting a process reads those of all the others.
_status_lock = threading.Lock()

# fixtures.py turns this on. The benchmarks leave it off, and measure cold processes.
enabled = False


def _read_at_startup(env):
    return {k: v for k, v in env.items() if k.startswith(("PYTHON", "LANG", "LC_", "TZ", "SSL_"))}


_SERVER_VARIABLES = _read_at_startup(os.environ)


def can_fork(env):
    """Not for a test that changes a variable that is read only at start-up or import."""
    return enabled and _read_at_startup(env) == _SERVER_VARIABLES


class ForkedScript:
    """Runs a Python script in a session of its own. Its methods are those of `Popen`."""

    def __init__(self, arguments, stdin, stdout, stderr, env, cwd=None):
        # A Connection is how multiprocessing hands a file descriptor to a child.
        streams = [Connection(os.dup(file.fileno())) for file in (stdin, stdout, stderr)]
        self.args = arguments
        self._process = _context.Process(target=_run, args=(arguments, streams, env, cwd))
        with _status_lock:
            self._process.start()
        for stream in streams:
            stream.close()
        self.pid = self._process.pid

    def poll(self):
        with _status_lock:
            return self._process.exitcode

    def wait(self, timeout=None):
        if not wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _run(arguments, streams, env, cwd):
    gc.freeze()  # Or the first collection would copy every page of the server's memory.
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    os.chdir(cwd or ".")
    os.environ.clear()
    os.environ.update(env)
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")
