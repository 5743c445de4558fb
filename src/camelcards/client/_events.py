"""The client's methods for events."""

import math
import time
from collections.abc import Iterator

from camelcards.client._base import BaseClient
from camelcards.client._transport import WAIT_STEP_SECONDS
from camelcards.schemas.events import Event, Feed
from camelcards.schemas.paging import MAX_LIMIT


class EventMethods(BaseClient):
    def events(
        self, *, cursor: str | None = None, type: str | None = None, wait: float = math.inf
    ) -> Iterator[Event]:
        """Follow the feed, oldest first, until nothing has come for `wait` seconds.

        To carry on later, keep the `cursor` of the last event that you have handled.
        """
        deadline = time.monotonic() + wait
        while True:
            step = min(max(deadline - time.monotonic(), 0), WAIT_STEP_SECONDS)
            params = {"cursor": cursor, "type": type, "limit": MAX_LIMIT, "wait": round(step, 3)}
            feed = self._transport.fetch(Feed, "GET", "/v1/events", params=params)
            yield from feed.items
            cursor = feed.next_cursor
            if feed.items:
                deadline = time.monotonic() + wait
            elif time.monotonic() >= deadline:
                return
