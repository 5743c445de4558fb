"""Many people watch one board. They share a look at its row, and a reply until the row changes."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable, Sequence
from hashlib import sha256
from typing import Any

from fastapi import Request, Response

from camelcards.boards.boards import boards_by_slug
from camelcards.boards.periods import phase_of
from camelcards.clock import now
from camelcards.runtime import Runtime
from camelcards.storage.rows import BoardRow
from camelcards_api.access.caller import Caller
from camelcards_api.gathering import Gatherer

_Make = Callable[[], Coroutine[Any, Any, Response]]

# What a page sends when it asks again. Everyone else sees a change the moment that it is made.
_ACCEPTS_A_RECENT_LOOK = "max-stale=1"
_RECENT_SECONDS = 1
_MOST_REPLIES = 128


class Audience:
    def __init__(self, runtime: Runtime) -> None:
        self._database = runtime.database
        self._look = Gatherer(self._look_at)
        self._recent: dict[str, BoardRow] = {}
        self._recent_since = 0.0
        self._replies: OrderedDict[Hashable, tuple[Hashable, asyncio.Task[Response]]]
        self._replies = OrderedDict()

    async def board(self, request: Request, slug: str) -> BoardRow | None:
        """Of any project."""
        if time.monotonic() - self._recent_since > _RECENT_SECONDS:
            self._recent, self._recent_since = {}, time.monotonic()
        recent = self._recent
        if slug in recent and request.headers.get("cache-control") == _ACCEPTS_A_RECENT_LOOK:
            return recent[slug]
        if board := await self._look(slug):
            recent[slug] = board
        else:
            recent.pop(slug, None)
        return board

    def _look_at(self, slugs: Sequence[str]) -> list[BoardRow | None]:
        with self._database.reading() as connection:
            return list(map(boards_by_slug(connection, slugs).get, slugs))

    async def reply(self, view: Hashable, state: Hashable, make: _Make) -> Response:
        """The one that was made for this view in this state, or else a new one."""
        known = self._replies.pop(view, None)
        if known is None or known[0] != state:
            known = state, asyncio.create_task(_tagged(make))
        self._replies[view] = known
        if len(self._replies) > _MOST_REPLIES:
            self._replies.popitem(last=False)
        try:
            return await asyncio.shield(known[1])
        except Exception:
            self._replies.pop(view, None)
            raise


async def _tagged(make: _Make) -> Response:
    response = await make()
    # Not the board's version, which would count the claims made during a freeze.
    response.headers["ETag"] = f'"{sha256(response.body).hexdigest()[:32]}"'
    return response


async def shared_reply(caller: Caller, make: _Make) -> Response:
    """For a BoardViewer. The reply may depend on the address, the board and the caller's rights."""
    request, board = caller.request, caller.request.state.board
    audience: Audience = request.app.state.audience
    signed_in = getattr(request.state, "signed_in", False)
    view = str(request.url), caller.project, caller.grant.scopes, signed_in
    made = await audience.reply(view, board and (board, phase_of(board, now())), make)
    headers = {"ETag": made.headers["ETag"], "Cache-Control": "private, no-cache"}
    # A proxy that compresses marks the tag as weak.
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(made.body, headers=headers, media_type=made.media_type)
