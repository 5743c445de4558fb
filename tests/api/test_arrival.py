"""A request counts from the moment at which its body has arrived."""

import asyncio
import socket
import sys
import time
from datetime import timedelta

import pytest
import uvicorn
from uvicorn.server import ServerState

from camelcards.infra.clock import now
from camelcards_api.http.arrival import ArrivalProtocol


async def stamp_of(connection):
    """Serve the connection with an application that never reads the body."""
    state = asyncio.Future()

    async def app(scope, receive, send):
        state.set_result(scope["state"])
        await asyncio.Future()

    protocol = ArrivalProtocol(uvicorn.Config(app, log_config=None, ws="none"), ServerState(), {})
    loop = asyncio.get_running_loop()
    transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection)
    try:
        return (await state)["received_at"]
    finally:
        transport.close()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux says when the bytes came.")
@pytest.mark.parametrize(
    ("start", "end"),
    [
        (b"Content-Length: 2\r\n\r\na", b"b"),
        (b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n", b"0\r\n\r\n"),
    ],
    ids=["with a length", "chunked"],
)
def test_a_request_is_stamped_at_its_last_byte_even_if_the_server_is_busy(start, end):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as client,
    ):
        client.sendall(b"POST / HTTP/1.1\r\n" + start)
        time.sleep(0.05)
        before_the_last_byte = now()
        time.sleep(0.2)  # On a busy virtual machine, the kernel's ticks may lag behind the clock.
        client.sendall(end)
        time.sleep(0.2)
        stamp = asyncio.run(stamp_of(listener.accept()[0]))
    assert before_the_last_byte <= stamp < now() - timedelta(seconds=0.1)
