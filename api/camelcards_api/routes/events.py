import time
from typing import Annotated

from fastapi import APIRouter, Query

from camelcards.events.feed import read_feed
from camelcards.events.record import FEED_TOPIC
from camelcards.schemas.events import EventType, Feed
from camelcards.schemas.jobs import MAX_WAIT_SECONDS
from camelcards.schemas.paging import DEFAULT_LIMIT
from camelcards_api.access.auth import Credentials, Reader, identify
from camelcards_api.openapi import problems
from camelcards_api.requests.parameters import Cursor, KnownParameters, Limit

router = APIRouter(prefix="/v1/events", tags=["Events"], dependencies=[KnownParameters])

Types = Annotated[tuple[EventType, ...], Query(description="Only these. Repeat it for more.")]
WaitForOne = Annotated[
    float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait, if there is none yet.")
]


@router.get("", responses=problems(410))
async def list_events(
    caller: Reader,
    credentials: Credentials,
    cursor: Cursor = None,
    type: Types = (),
    wait: WaitForOne = 0,
    limit: Limit = DEFAULT_LIMIT,
) -> Feed:
    """The project's events, oldest first. Following `next_cursor` misses and repeats nothing."""
    deadline = time.monotonic() + wait
    while True:
        looked_at = time.monotonic()
        feed = await caller.read(read_feed, cursor, type, limit)
        if feed.items or not caller.watcher.seconds_left(deadline):
            return feed
        cursor = feed.next_cursor
        await caller.watcher.wait(f"{FEED_TOPIC}{caller.project.key}", looked_at, deadline)
        # The key may have been revoked during the wait.
        await identify(caller.request, credentials)
