"""Limit the total size of uploads in progress, and time out stalled ones."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope

from camelcards.errors import Unavailable, UploadStalled

# A body is held a few times over while it is parsed and stored.
MAX_BYTES_IN_FLIGHT = 160 * 1024 * 1024
# Two of the largest batches. It leaves other projects room for two of the largest inputs.
MAX_BYTES_OF_A_PROJECT = 128 * 1024 * 1024
STALL_SECONDS = 15
# This much of every body is not counted, so that large uploads cannot shut out ordinary ones.
FREE_BYTES = 64 * 1024
# Less than this is no progress, or a byte now and then would hold memory for ever.
_PROGRESS_BYTES = 16 * 1024


class UploadLimiter:
    def __init__(self) -> None:
        self._in_flight: Counter[int] = Counter()

    @contextmanager
    def metered(self, scope: Scope, receive: Receive) -> Iterator[Receive]:
        """Yield a `receive` whose bytes count towards the limits until the request is answered."""
        received = counted = progress_at = 0
        deadline, is_complete = 0.0, False

        async def metered_receive() -> Message:
            nonlocal received, counted, progress_at, deadline, is_complete
            if is_complete:
                return await receive()
            if received >= progress_at:
                deadline = asyncio.get_running_loop().time() + STALL_SECONDS
                progress_at = received + _PROGRESS_BYTES
            if not received:
                announced = int(Headers(scope=scope).get("content-length", 0))
                self._require_room(uploader(scope), announced - FREE_BYTES)
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise UploadStalled(f"The upload stalled for {STALL_SECONDS} seconds.") from None
            received += len(message.get("body", b""))
            is_complete = not message.get("more_body")
            more = max(received - FREE_BYTES, 0) - counted
            self._require_room(uploader(scope), more)
            if more:
                counted += more
                self._in_flight[uploader(scope)] += more
            return message

        try:
            yield metered_receive
        finally:
            if counted:
                self._in_flight -= Counter({uploader(scope): counted})

    def _require_room(self, project_key: int, size: int) -> None:
        if size > 0 and (
            self._in_flight.total() + size > MAX_BYTES_IN_FLIGHT
            or self._in_flight[project_key] + size > MAX_BYTES_OF_A_PROJECT
        ):
            raise Unavailable(
                "too_many_uploads",
                f"The service takes {MAX_BYTES_IN_FLIGHT >> 20} MiB of uploads at a time, and"
                f" {MAX_BYTES_OF_A_PROJECT >> 20} MiB from one project. Try again shortly.",
            )


def uploader(scope: Scope) -> int:
    """Return the key of the caller's project, which authentication has noted, or else 0."""
    project_key: int = scope["state"].get("project_key", 0)
    return project_key
