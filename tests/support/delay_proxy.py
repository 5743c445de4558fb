"""A TCP proxy on loopback that makes a server seem far away."""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from tests.support.processes import Process, free_port


class DelayProxy:
    """Adds `milliseconds` to each round trip to the server on `server_port`.

    It is a process of its own, so that the caller's threads cannot add to the delay.
    """

    def __init__(self, server_port, milliseconds):
        self._server_port, self._milliseconds = server_port, milliseconds

    def __enter__(self):
        self.port, self._folder = free_port(), TemporaryDirectory()
        command = [sys.executable, "-m", __name__, self.port, self._server_port, self._milliseconds]
        self.process = Process(
            command, Path(self._folder.name, "log"), cwd=Path(__file__).parents[2]
        )
        self.process.wait_for_log("listening")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self._folder.cleanup()

    def url(self, server_url):
        """Return the URL that reaches the same server through the proxy."""
        return server_url.replace(f":{self._server_port}/", f":{self.port}/")


class _FromClient(asyncio.Protocol):
    """Holds requests for the whole round trip, since timers count only whole milliseconds."""

    def __init__(self, server_port, seconds):
        self._server_port, self._seconds = server_port, seconds
        self._loop = asyncio.get_running_loop()
        self._server, self._early = None, []

    def connection_made(self, transport):
        self._connecting = self._loop.create_task(self._connect(transport))

    async def _connect(self, client):
        try:
            self._server, _ = await self._loop.create_connection(
                lambda: _FromServer(client), "127.0.0.1", self._server_port
            )
        except OSError:
            client.close()
        else:
            for data in self._early:
                self._forward(data)

    def data_received(self, data):
        self._loop.call_later(self._seconds, self._forward, data)

    def connection_lost(self, _):
        self._loop.call_later(self._seconds, self._forward, None)

    def _forward(self, data):
        """None stands for the end of the connection."""
        if self._server is None:
            self._early.append(data)
        elif data is None:
            self._server.close()
        elif not self._server.is_closing():
            self._server.write(data)


class _FromServer(asyncio.Protocol):
    def __init__(self, client):
        self._client = client

    def data_received(self, data):
        if not self._client.is_closing():
            self._client.write(data)

    def connection_lost(self, _):
        self._client.close()


async def _serve(port, server_port, milliseconds):
    server = await asyncio.get_running_loop().create_server(
        lambda: _FromClient(server_port, milliseconds / 1000), "127.0.0.1", port
    )
    print("listening", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(_serve(*map(int, sys.argv[1:])))
