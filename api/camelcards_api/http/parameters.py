"""Query parameters and headers that several routes share."""

import re
from typing import Annotated

from fastapi import Header, Query

from camelcards.errors import BadRequest
from camelcards.projects import DEFAULT_PROJECT
from camelcards.projects.idempotency import IdempotencyKey, fingerprint
from camelcards.projects.keys import Caller
from camelcards.schemas.jobs import MAX_WAIT_SECONDS, HandOrder
from camelcards.schemas.names import Name, Player
from camelcards.schemas.paging import MAX_LIMIT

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
Verbatim = Annotated[
    bool, Query(description="For programs: no byte order mark, and no `'` before a formula.")
]
Idempotency = Annotated[
    str | None,
    Header(
        alias="idempotency-key",
        description="The same key and request give the same result, however often sent.",
    ),
]


def idempotency_key(caller: Caller, header: str | None) -> IdempotencyKey | None:
    """Hash the header with the caller's project, so that two applications cannot collide."""
    if header is None:
        return None
    if quoted := re.fullmatch('"(.*)"', header):
        header = re.sub(r"\\(.)", r"\1", quoted[1])
    if not re.fullmatch("[ -~]{1,255}", header):
        raise BadRequest("Idempotency-Key: should be 1 to 255 printable ASCII characters")
    # These words are part of every stored hash, so they cannot change.
    owner = (
        "anonymous"
        if caller.project.key == DEFAULT_PROJECT.key
        else f"project {caller.project.key}"
    )
    return IdempotencyKey(fingerprint([owner, header]))
