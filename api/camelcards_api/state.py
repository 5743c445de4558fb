"""What the requests of one process share, and how they run blocking work off the event loop."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request, Response
from sqlalchemy import Connection

from camelcards.boards.boards import boards_by_slug
from camelcards.boards.races.judging import ClaimResult, ReceivedClaim, judge_claims
from camelcards.boards.races.player_view import get_plays
from camelcards.boards.races.roster import hand_out_inputs, token_owners
from camelcards.runtime import Runtime, Transaction
from camelcards.service.submit import accept
from camelcards.storage.rows import BoardRow
from camelcards_api.access.key_cache import KeyCache
from camelcards_api.access.site import Site
from camelcards_api.batcher import Batcher
from camelcards_api.cache import Cache
from camelcards_api.hint_pool import HintPool
from camelcards_api.long_poll import LongPoller
from camelcards_api.metrics import RequestCounts

P = ParamSpec("P")
T = TypeVar("T")


class AppState:
    def __init__(self, runtime: Runtime, allow_anonymous: bool) -> None:
        self.runtime = runtime
        self.site = Site(runtime.settings, allow_anonymous)
        self.keys = KeyCache(runtime)
        self.long_poller = LongPoller(runtime)
        self.hints = HintPool(runtime)
        self.request_counts = RequestCounts(runtime)
        self.board_cache: Cache[BoardRow | None] = Cache(max_size=1024)
        self.response_cache: Cache[Response] = Cache(max_size=128)

        # Batched, because hundreds of clients send these at the same moment.
        self.accept_job = Batcher(partial(accept, runtime))
        self.judge_claim: Batcher[ReceivedClaim, ClaimResult] = Batcher(
            lambda claims: runtime.transact(judge_claims, claims)
        )
        self.find_board = Batcher(self._find_boards)
        self.find_player = Batcher(partial(token_owners, runtime))
        self.read_play = Batcher(partial(get_plays, runtime))
        self.read_race_input = Batcher(partial(hand_out_inputs, runtime))

        # Separate thread limits, so that one kind of work cannot starve another.
        self.write_threads = CapacityLimiter(8)
        # CPU-bound work gets one thread: more would only compete for the GIL.
        self.large_input_thread = CapacityLimiter(1)
        self.cpu_thread = CapacityLimiter(1)

    async def query(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def read() -> T:
            with self.runtime.database.reading() as connection:
                return query(connection, *args, **kwargs)

        return await to_thread.run_sync(read)

    async def transact(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        write = partial(self.runtime.transact, change, *args, **kwargs)
        return await to_thread.run_sync(write, limiter=self.write_threads)

    async def run(
        self, use_case: Callable[Concatenate[Runtime, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a use case, which opens its own transactions."""
        call = partial(use_case, self.runtime, *args, **kwargs)
        return await to_thread.run_sync(call, limiter=self.write_threads)

    async def run_cpu_bound(
        self, use_case: Callable[Concatenate[Runtime, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        call = partial(use_case, self.runtime, *args, **kwargs)
        return await to_thread.run_sync(call, limiter=self.cpu_thread)

    def _find_boards(self, slugs: Sequence[str]) -> list[BoardRow | None]:
        with self.runtime.database.reading() as connection:
            return list(map(boards_by_slug(connection, slugs).get, slugs))


def app_state(request: Request) -> AppState:
    """A plain function, because a FastAPI dependency costs CPU on every request."""
    state: AppState = request.app.state.shared
    return state
