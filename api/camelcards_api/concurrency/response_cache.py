"""The response cache for boards: viewers share one response until the board's row changes."""

from hashlib import sha256

from fastapi import Request, Response

from camelcards.boards.periods import phase_of
from camelcards.infra.clock import now
from camelcards.projects.keys import Caller
from camelcards_api.concurrency.cache import Load
from camelcards_api.state import app_state


async def cached_response(
    request: Request, caller: Caller, make: Load[Response], *, is_search: bool
) -> Response:
    """Answer a `BoardViewer` from the cache, or else with what `make` returns.

    `make` may depend only on the URL, the board and the caller's rights. A search is not cached,
    because few ask for the same one, and it can then be dropped when its caller hangs up.
    """

    async def make_with_etag() -> Response:
        response = await make()
        # The board's version would be cheaper, but would reveal the claims made during a freeze.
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
