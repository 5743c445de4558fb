"""What the requests of one process share, and how they run blocking work off the event loop."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request, Response
from sqlalchemy import Connection

from camelcards.boards.boards import boards_by_slug
from camelcards.boards.races.judging import ClaimResult, ReceivedClaim, judge_claims
from camelcards.boards.races.player_view import get_plays
from camelcards.boards.races.roster import hand_out_inputs, token_owners
from camelcards.infra.database.rows import BoardRow
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.projects import Project
from camelcards.service.submit import Submission, accept
from camelcards_api.access.key_cache import KeyCache
from camelcards_api.access.site import Site
from camelcards_api.concurrency.batcher import Batcher, GroupKey
from camelcards_api.concurrency.cache import Cache
from camelcards_api.concurrency.hint_pool import HintPool
from camelcards_api.concurrency.limiter import FairLimiter
from camelcards_api.concurrency.long_poll import LongPoller
from camelcards_api.http.metrics import RequestCounts

P = ParamSpec("P")
T = TypeVar("T")


class AppState:
    def __init__(self, runtime: Runtime, allow_anonymous: bool) -> None:
        self.runtime = runtime
        self.site = Site(runtime.settings, allow_anonymous)
        self.keys = KeyCache(runtime)
        self.long_poller = LongPoller(runtime)
        self.request_counts = RequestCounts(runtime)
        self.board_cache: Cache[BoardRow | None] = Cache(max_size=1024)
        self.response_cache: Cache[Response] = Cache(max_size=128)

        # Heavy work, by what it uses up. One project gets at most half of each.
        self.reads = FairLimiter(4)
        self.writes = FairLimiter(4)
        self.processes = FairLimiter(4)
        self.downloads = FairLimiter(128)
        self.hints = HintPool(runtime, self.processes)

        # Batched, because hundreds of clients send these at the same moment. Each board has its
        # own groups, so that waiting for its lock delays nothing else.
        boards = FairLimiter(6)
        self.accept_job = Batcher(partial(accept, runtime), _board_of_submission, boards)
        self.judge_claim: Batcher[ReceivedClaim, ClaimResult] = Batcher(
            lambda claims: runtime.transact(judge_claims, claims),
            lambda claim: GroupKey(claim.project.key, claim.slug),
            boards,
        )
        self.find_board = Batcher(self._find_boards)
        self.find_player = Batcher(partial(token_owners, runtime))
        self.read_play = Batcher(partial(get_plays, runtime))
        self.read_race_input = Batcher(partial(hand_out_inputs, runtime))

        # Short writes have their own threads, so that waiting for a lock delays no read.
        self._write_threads = CapacityLimiter(8)

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """A read of a few rows by an index."""
        return await to_thread.run_sync(partial(self._read, query, *args, **kwargs))

    async def slow_read(
        self,
        query: Callable[Concatenate[Connection, Project, P], T],
        project: Project,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """A read whose cost grows with the data. It waits for a slot in the limiter."""
        read = partial(self._read, query, project, *args, **kwargs)
        return await self.reads.run(project.key, read)

    async def write(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """A short write."""
        write = partial(self.runtime.transact, change, *args, **kwargs)
        return await to_thread.run_sync(write, limiter=self._write_threads)

    async def slow_write(
        self,
        use_case: Callable[Concatenate[Runtime, Project, P], T],
        project: Project,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """A long write, which opens its own transactions. It waits for a slot in the limiter."""
        call = partial(use_case, self.runtime, project, *args, **kwargs)
        return await self.writes.run(project.key, call)

    def _read(
        self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self.runtime.database.reading() as connection:
            return query(connection, *args, **kwargs)

    def _find_boards(self, slugs: Sequence[str]) -> list[BoardRow | None]:
        with self.runtime.database.reading() as connection:
            return list(map(boards_by_slug(connection, slugs).get, slugs))


def _board_of_submission(submission: Submission[Any]) -> GroupKey | None:
    return GroupKey(submission.project.key, submission.entry.slug) if submission.entry else None


def app_state(request: Request) -> AppState:
    """A plain function, because a FastAPI dependency costs CPU on every request."""
    state: AppState = request.app.state.shared
    return state
