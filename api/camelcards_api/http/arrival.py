"""Note when a request arrived, since that time decides whether an entry or a claim counts."""

import asyncio
from collections import deque
from contextlib import suppress
from datetime import datetime

from fastapi import Request
from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope

from camelcards.errors import UploadStalled
from camelcards.infra.clock import now
from camelcards_api.http.upload_limits import FREE_BYTES


def received_at(request: Request) -> datetime:
    """Return when the last byte of the body arrived. The body must have been read."""
    time: datetime = request.state.received_at
    return time


async def stamp_on_arrival(scope: Scope, receive: Receive) -> Receive:
    """Read a small body before authentication can delay it. Return a `receive` that replays it.

    A larger one is stamped as it is read, since a stranger must not make the service hold it.
    """
    read_ahead: deque[Message] = deque()

    async def stamping_receive() -> Message:
        message = await receive()
        if not message.get("more_body"):
            scope["state"].setdefault("received_at", now())
        return message

    async def replaying_receive() -> Message:
        return read_ahead.popleft() if read_ahead else await stamping_receive()

    if 0 < int(Headers(scope=scope).get("content-length", 0)) <= FREE_BYTES:
        # The route meets a stall again when it reads, and refuses the request in its usual way.
        with suppress(UploadStalled):
            while "received_at" not in scope["state"]:
                read_ahead.append(await stamping_receive())
        # Requests that came together are all stamped before any of them is worked on.
        await asyncio.sleep(0)
    return replaying_receive
