"""Note when a request arrived, since that time decides whether an entry or a claim counts."""

import socket
import struct
import sys
from datetime import datetime, timedelta

from fastapi import Request
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from camelcards.infra.clock import now

# This is the field `tcpi_last_data_recv` of Linux's `struct tcp_info`, in milliseconds.
_LAST_DATA_RECEIVED = struct.Struct("52xI")
# The kernel counts in ticks of up to 10 ms, and a stamp must never precede its request.
_MARGIN_MILLISECONDS = 20


class ArrivalProtocol(HttpToolsProtocol):
    """Stamps a request with the time of its last byte, which authentication cannot delay.

    uvicorn reads only about 64 KiB ahead of the route, so a longer body may wait for that.
    """

    def on_message_complete(self) -> None:
        if self.scope["method"] == "POST":
            waited = self._time_unread()
            self.scope["state"]["received_at"] = now() - waited
        super().on_message_complete()

    def _time_unread(self) -> timedelta:
        """Ask Linux how long ago the bytes came, since a busy event loop reads them late."""
        if sys.platform != "linux":
            return timedelta()
        connection = self.transport.get_extra_info("socket")
        info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECEIVED.size)
        [milliseconds] = _LAST_DATA_RECEIVED.unpack(info)
        return timedelta(milliseconds=max(milliseconds - _MARGIN_MILLISECONDS, 0))


def received_at(request: Request) -> datetime:
    """Return when the last byte of a POST arrived. Its body must have been read."""
    time: datetime = request.state.received_at
    return time
