"""Run the application under uvicorn."""

import asyncio
import signal
import socket
import sys
from collections.abc import Callable

import uvicorn

from camelcards.runtime import Runtime
from camelcards_api.app import create_app
from camelcards_api.middleware import Envelope

_GRACE_SECONDS = 10
# While one thread parses a large input, another waits this long for the GIL at every step.
# At Python's default of 5 ms, that adds up to seconds for a request.
_GIL_TURN_SECONDS = 0.0005


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=2048)


def run_server(
    runtime: Runtime, listener: socket.socket, allow_anonymous: bool, on_ready: Callable[[], object]
) -> None:
    """Serve until SIGTERM or Ctrl-C, and answer the requests in hand."""
    app = create_app(runtime, allow_anonymous)

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.watcher.start()
            self.counting = asyncio.create_task(app.state.request_counts.keep_saving())
            await super().startup(sockets)
            on_ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.watcher.stop()
            await super().shutdown(sockets)
            self.counting.cancel()
            await app.state.request_counts.save()

    server = Server(
        uvicorn.Config(
            Envelope(app, app.state.request_counts),
            lifespan="off",
            ws="none",
            log_config=None,
            # Its lines would hold players' links.
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
    )
    sys.setswitchinterval(_GIL_TURN_SECONDS)
    # uvicorn raises the signal again once it has stopped, which would end the process before
    # the embedded worker has finished its job.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    server.run([listener])
