"""Query parameters and headers that several routes share."""

import re
from typing import Annotated

from fastapi import Depends, Header, Query, Request

from camelcards.errors import BadRequest
from camelcards.jobs.idempotency import IdempotencyKey
from camelcards.resources.jobs import MAX_WAIT_SECONDS, HandOrder
from camelcards.resources.names import Name, Player
from camelcards.resources.paging import MAX_LIMIT

Wait = Annotated[
    float,
    Query(
        ge=0,
        le=MAX_WAIT_SECONDS,
        description="Hold the reply until the work is finished, for this many seconds at most.",
    ),
]
Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT, description="The most items on a page.")]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the previous page.")]
JobName = Annotated[Name | None, Query(description="A label of your own, such as the file's name.")]
PlayerName = Annotated[Player, Query(description="1 to 100 characters of your own choosing.")]
Around = Annotated[Player | None, Query(description="Put this player in the middle of the page.")]
RankedPart = Annotated[int, Query(ge=1, le=2, description="Winnings: the total to rank by.")]
Order = Annotated[
    HandOrder, Query(description="`part1` is weakest first, `-part1` strongest first.")
]


async def _idempotency_key(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(description="The same key and request give the same resource, however often sent."),
    ] = None,
) -> IdempotencyKey | None:
    if idempotency_key is None:
        return None
    key = idempotency_key
    if quoted := re.fullmatch('"(.*)"', key):
        key = re.sub(r"\\(.)", r"\1", quoted[1])
    if not re.fullmatch("[ -~]{1,255}", key):
        raise BadRequest("Idempotency-Key: should be 1 to 255 printable ASCII characters")
    return IdempotencyKey(request.state.caller, key)


Idempotency = Annotated[IdempotencyKey | None, Depends(_idempotency_key)]
