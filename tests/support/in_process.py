"""The service and the command inside pytest's process, for tests that are not about processes."""

import copy
import logging
import os
import signal
import subprocess
import threading
from contextlib import ExitStack, chdir
from functools import cache
from queue import SimpleQueue
from unittest import mock

from typer.main import get_command
from typer.testing import CliRunner

from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.service.score import Scorer
from camelcards.service.sweep import Sweeper
from camelcards_api import server
from camelcards_api.app import create_app
from camelcards_api.state import AppState
from camelcards_cli.main import app as commands
from camelcards_worker.dispatcher import WebhookDispatcher
from tests.support.stack import Stack, environment

log = logging.getLogger(__name__)


@cache
def _typer_command():
    return get_command(commands)


def invoke_command(*arguments, stdin=b"", cwd=None, **settings):
    """Like `run_command`. Not for a `serve`, `worker` or `debug` that starts: they take signals."""
    words = [str(word) for word in arguments]
    level = logging.getLogger("camelcards").level
    with (
        mock.patch.dict(os.environ, environment(**settings), clear=True),
        chdir(cwd or "."),
        # An operator's command sets up logging for the whole process.
        mock.patch.multiple(logging.root, handlers=[], level=logging.root.level),
        mock.patch("logging.captureWarnings"),
        # The runner would build the tree of commands again for every call.
        mock.patch("typer.testing._get_command", return_value=_typer_command()),
    ):
        try:
            done = CliRunner().invoke(
                commands, words, input=stdin, catch_exceptions=False, prog_name="camelcards"
            )
        finally:
            logging.getLogger("camelcards").setLevel(level)
    stdout, stderr = done.stdout_bytes.decode(), done.stderr_bytes.decode()
    assert "Traceback" not in stderr, stderr
    return subprocess.CompletedProcess(words, done.exit_code, stdout, stderr)


class ThreadWorker(threading.Thread):
    """Replaces the broker and the Celery worker, whose in-memory queues are one set a process."""

    def __init__(self, runtime):
        super().__init__(daemon=True)
        self._scorer = Scorer(runtime)
        self._dispatcher = WebhookDispatcher(runtime)
        self._messages = SimpleQueue()

    def wake_workers(self, count):
        for _ in range(count - self._messages.qsize()):
            self._messages.put(True)

    def wake_dispatcher(self):
        self._dispatcher.wake()

    def is_up(self):
        return True

    def run(self):
        while self._messages.get():
            try:
                self._scorer.score_next_jobs()
            except Exception:
                log.exception("A task failed")

    def start(self):
        self._dispatcher.start()
        super().start()

    def stop(self):
        self._messages.put(None)
        self.join()
        self._dispatcher.stop()


_apps_by_public_url = {}


def _copy_app(runtime, allow_anonymous):
    """Building the routes and their OpenAPI document takes half a second, so services share it."""
    url = runtime.settings.public_url
    if url not in _apps_by_public_url:
        _apps_by_public_url[url] = create_app(runtime, allow_anonymous)
    app = copy.copy(_apps_by_public_url[url])
    app.state = type(app.state)({"shared": AppState(runtime, allow_anonymous)})
    return app


class InProcessStack(Stack):
    """The API under uvicorn, a worker and the sweeper, in threads. `service_log` has the log."""

    def __init__(self, *args, **settings):
        super().__init__(*args, **settings)
        self._running = ExitStack()

    def __exit__(self, *_):
        self._running.close()
        super().__exit__()

    def start_api(self):
        with mock.patch.dict(os.environ, environment(**self.settings), clear=True):
            runtime = Runtime(Settings.from_environment())
        self._running.callback(runtime.database.close)
        runtime.broker = ThreadWorker(runtime)
        for thread in (runtime.broker, Sweeper(runtime)):
            thread.start()
            self._running.callback(thread.stop)
        listener = self._running.enter_context(server.listen("127.0.0.1", 0))
        ready = threading.Event()
        arguments = (runtime, listener, False, ready.set)
        serving = threading.Thread(target=server.run_server, args=arguments, daemon=True)
        # Only the main thread may set a signal handler, so the server's is called directly.
        with mock.patch.multiple(server, create_app=_copy_app, signal=mock.DEFAULT) as patched:
            serving.start()
            assert ready.wait(60)
        _, handle_signal = patched["signal"].signal.call_args.args
        self._running.callback(serving.join)
        self._running.callback(handle_signal, signal.SIGTERM, None)
        self.connect(listener.getsockname()[1])

    def run(self, *arguments, **options):
        return invoke_command(*arguments, **{"url": self.url, "cwd": self.folder, **options})
