"""Join the API, the sweeper and, with no broker, the embedded worker in one process."""

import json
import os
from contextlib import ExitStack

from camelcards.jobs.sweep import Sweeper
from camelcards.runtime import Runtime
from camelcards_api.server import listen, run_server
from camelcards_api.site import is_loopback
from camelcards_cli.starting import load_settings, ready_runtime
from camelcards_cli.terminal import WRONG_CALL, fail
from camelcards_worker.embedded import embedded_worker


def serve_until_stopped(host: str, port: int, allow_anonymous: bool) -> None:
    settings = load_settings()
    if not (is_loopback(host) or settings.api_keys or allow_anonymous):
        fail(
            f"Anyone who can reach {host} could read and delete every job."
            " Set CAMELCARDS_API_KEYS, or pass --allow-anonymous.",
            WRONG_CALL,
        )
    try:
        listener = listen(host, port)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        fail(f"Cannot listen on {host}, port {port}: {reason}. Try another --port or --host.")

    with listener, ExitStack() as running:
        runtime = ready_runtime(settings)
        running.callback(runtime.database.close)
        if settings.broker_url is None:
            running.enter_context(embedded_worker(runtime))
        sweeper = Sweeper(runtime)
        sweeper.start()
        running.callback(sweeper.stop)
        welcome = _welcome(runtime, host, listener.getsockname()[1])
        run_server(runtime, listener, allow_anonymous, lambda: print(welcome, flush=True))


def _welcome(runtime: Runtime, host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
    settings = runtime.settings
    if settings.log_format == "json":
        return json.dumps({"message": "camelcards is running", "url": url})
    key = ' -H "Authorization: Bearer $CAMELCARDS_API_KEY"' if settings.api_keys else ""
    worker = "start with `camelcards worker`" if settings.broker_url else "in this process"
    return (
        f"camelcards is running at {url}  (Ctrl-C stops it)\n"
        + (f"  Public:  {settings.public_url}\n" if settings.public_url else "")
        + f"  Data:    {runtime.database.location}\n"
        f"  Worker:  {worker}\n"
        f"  Try:     printf '32T3K 765\\nT55J5 684\\n' |"
        f" curl{key} --data-binary @- '{url}/v1/jobs?wait=10'"
    )
