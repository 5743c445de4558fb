"""Run the application under uvicorn."""

import signal
import socket
import sys
from collections.abc import Callable

import uvicorn

from camelcards.infra.runtime import Runtime
from camelcards_api.app import create_app
from camelcards_api.http.arrival import ArrivalProtocol
from camelcards_api.http.middleware import RequestMiddleware
from camelcards_api.http.send_timeout import SendTimeoutProtocol
from camelcards_api.state import AppState

_GRACE_SECONDS = 10
# httpx reuses a connection for 5 seconds, which is also uvicorn's default. If both sides had the
# same limit, the server could close a connection just as a request is sent on it.
_KEEP_ALIVE_SECONDS = 10
# While one thread parses a large input, another waits this long for the GIL at every step.
# At Python's default of 5 ms, that adds up to seconds for a request.
_GIL_SWITCH_SECONDS = 0.0005


class _Protocol(ArrivalProtocol, SendTimeoutProtocol):
    pass


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=2048)


def run_server(
    runtime: Runtime, listener: socket.socket, allow_anonymous: bool, on_ready: Callable[[], object]
) -> None:
    """Serve until SIGTERM or Ctrl-C, then finish the open requests."""
    app = create_app(runtime, allow_anonymous)
    state: AppState = app.state.shared

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            state.long_poller.start()
            await super().startup(sockets)
            on_ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            state.long_poller.stop()
            await super().shutdown(sockets)

    server = Server(
        uvicorn.Config(
            RequestMiddleware(app, state.request_metrics),
            http=_Protocol,
            lifespan="off",
            ws="none",
            log_config=None,
            # The access log would contain players' secret links.
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
    )
    sys.setswitchinterval(_GIL_SWITCH_SECONDS)
    # uvicorn raises the signal again once it has stopped, which would end the process before
    # the embedded worker has finished its job.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    server.run([listener])
