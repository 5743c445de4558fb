"""`serve`: run the API, the sweeper and, when there is no broker, the embedded worker."""

import gc
import json
import os
from contextlib import ExitStack
from functools import partial
from socket import socket
from tempfile import TemporaryDirectory

from camelcards.infra.runtime import Runtime
from camelcards.infra.tracing import start_tracing, stop_tracing
from camelcards.projects.keys import any_key_was_created
from camelcards.service.sweep import Sweeper
from camelcards_api.access.site import is_loopback
from camelcards_api.http.request_metrics import SHARED_FOLDER_VARIABLE
from camelcards_api.server import listen, run_server
from camelcards_cli.output.terminal import WRONG_CALL, fail
from camelcards_cli.service.startup import (
    load_settings,
    ready_runtime,
    reporting_database_faults,
    require_usable_redis,
)
from camelcards_cli.service.supervisor import OnReady, supervise
from camelcards_worker.embedded import embedded_worker


def serve_until_stopped(host: str, port: int, allow_anonymous: bool, processes: int) -> int:
    settings = load_settings()
    require_usable_redis(settings)
    runtime = ready_runtime(settings)
    with reporting_database_faults(runtime.database), runtime.database.reading() as connection:
        has_keys = bool(settings.api_keys) or any_key_was_created(connection)
    if not (is_loopback(host) or has_keys or allow_anonymous):
        fail(
            f"Anyone who can reach {host} could read and delete every job. Run `camelcards key"
            " create` first, or set CAMELCARDS_API_KEYS, or pass --allow-anonymous.",
            WRONG_CALL,
        )
    try:
        listener = listen(host, port)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        fail(f"Cannot listen on {host}, port {port}: {reason}. Try another --port or --host.")

    with listener:
        welcome = _welcome(runtime, host, listener.getsockname()[1], has_keys)
        on_ready = partial(print, welcome, flush=True)
        if processes == 1:
            _serve(listener, allow_anonymous, on_ready, runtime)
            return 0
        runtime.database.close()
        # Any child may get the scrape, so each must be able to read the others' request counts.
        with TemporaryDirectory(prefix="camelcards-metrics-") as folder:
            os.environ[SHARED_FOLDER_VARIABLE] = folder
            return supervise(partial(_serve, listener, allow_anonymous), processes, on_ready)


def _serve(
    listener: socket, allow_anonymous: bool, on_ready: OnReady, runtime: Runtime | None = None
) -> None:
    runtime = runtime or Runtime(load_settings())
    with ExitStack() as running:
        start_tracing()
        running.callback(stop_tracing)
        running.callback(runtime.database.close)
        if runtime.settings.broker_url is None:
            running.enter_context(embedded_worker(runtime))
        sweeper = Sweeper(runtime)
        sweeper.start()
        running.callback(sweeper.stop)
        # Otherwise requests wait while each full garbage collection walks all imported objects.
        gc.freeze()
        run_server(runtime, listener, allow_anonymous, on_ready)


def _welcome(runtime: Runtime, host: str, port: int, has_keys: bool) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
    settings = runtime.settings
    if settings.log_format == "json":
        return json.dumps({"message": "camelcards is running", "url": url})
    key = ' -H "Authorization: Bearer $CAMELCARDS_API_KEY"' if has_keys else ""
    worker = "start with `camelcards worker`" if settings.broker_url else "in this process"
    return (
        f"camelcards is running at {url}  (Ctrl-C stops it)\n"
        + (f"  Public:  {settings.public_url}\n" if settings.public_url else "")
        + f"  Data:    {runtime.database.location}\n"
        f"  Worker:  {worker}\n"
        f"  Try:     printf '32T3K 765\\nT55J5 684\\n' |"
        f" curl{key} --data-binary @- '{url}/v1/jobs?wait=10'"
    )
