"""The response cache for boards: viewers share one response until the board's row changes."""

from collections.abc import Sequence
from functools import partial
from hashlib import sha256

from fastapi import Request, Response

from camelcards.boards.boards import boards_by_slug
from camelcards.boards.periods import phase_of
from camelcards.infra.clock import now
from camelcards.infra.database.rows import BoardRow
from camelcards.infra.runtime import Runtime
from camelcards.projects.keys import Caller
from camelcards_api.concurrency.cache import Load
from camelcards_api.state import app_state


async def find_board(request: Request, slug: str) -> BoardRow | None:
    """In any project. Only a page that polls accepts a cached row; others see changes at once."""
    app = app_state(request)
    max_age = 1 if request.headers.get("cache-control") == "max-stale=1" else 0
    return await app.board_cache.get(slug, partial(app.batcher.run, _find_boards, slug), max_age)


def _find_boards(runtime: Runtime, slugs: Sequence[str]) -> list[BoardRow | None]:
    with runtime.database.reading() as connection:
        return list(map(boards_by_slug(connection, slugs).get, slugs))


async def cached_response(
    request: Request, caller: Caller, make: Load[Response], *, is_search: bool
) -> Response:
    """For a BoardViewer. `make` may depend only on the URL, the board and the caller's rights.

    A search is not shared: few ask for the same one, and it can then be dropped with its caller.
    """

    async def make_with_etag() -> Response:
        response = await make()
        # Not the board's version, which would reveal the claims made during a freeze.
        response.headers["ETag"] = f'"{sha256(response.body).hexdigest()[:32]}"'
        return response

    board, signed_in = request.state.board, getattr(request.state, "signed_in", False)
    key = str(request.url), caller.project, caller.scopes, signed_in
    version = board and (board, phase_of(board, now()))
    cache = app_state(request).response_cache
    cached = await (
        make_with_etag() if is_search else cache.get(key, make_with_etag, version=version)
    )
    headers = {"ETag": cached.headers["ETag"], "Cache-Control": "private, no-cache"}
    # A substring test, because a proxy that compresses marks the tag as weak.
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(cached.body, headers=headers, media_type=cached.media_type)
