import time
from typing import Annotated

from fastapi import APIRouter, Query, Request

from camelcards.events.feed import read_feed
from camelcards.events.record import feed_topics
from camelcards.schemas.events import EventType, Feed
from camelcards.schemas.jobs import MAX_WAIT_SECONDS
from camelcards.schemas.paging import DEFAULT_LIMIT
from camelcards_api.access.auth import Credentials, Reader, authenticate
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import Cursor, Limit
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1/events", tags=["Events"])

Types = Annotated[tuple[EventType, ...], Query(description="Only these. Repeat it for more.")]
WaitForOne = Annotated[
    float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait, if there is none yet.")
]


@router.get("", responses=problems(410))
async def list_events(
    request: Request,
    caller: Reader,
    credentials: Credentials,
    cursor: Cursor = None,
    type: Types = (),
    wait: WaitForOne = 0,
    limit: Limit = DEFAULT_LIMIT,
) -> Feed:
    """The project's events, oldest first. Following `next_cursor` misses and repeats nothing."""
    app = app_state(request)
    deadline = time.monotonic() + wait
    # Types have no index, so a rare one is found by scanning the feed.
    read = app.slow_read if type else app.read
    while True:
        read_at = time.monotonic()
        feed = await read(read_feed, caller.project, cursor, type, limit)
        if feed.items or not app.long_poller.seconds_left(deadline):
            return feed
        cursor = feed.next_cursor
        await app.long_poller.wait(feed_topics(caller.project.key, type), read_at, deadline)
        # The key may have been revoked during the wait.
        await authenticate(request, credentials)
