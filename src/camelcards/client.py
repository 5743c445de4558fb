"""A typed client for the HTTP API.

    with Client() as client:
        job = client.submit(Path("input.txt").read_bytes(), wait=30)
        print(job.answers)

A request is repeated while the service is busy or briefly away, if repeating it is safe.
"""

import os
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Self, TypedDict, TypeVar, Unpack
from urllib.parse import quote
from uuid import UUID, uuid4

from pydantic_core import to_jsonable_python

from camelcards._transport import ClientError, ServiceError, Transport, Unreachable
from camelcards.schemas.boards import Board, Keep, Kind, RaceRow, Standings, Verdict, WinningsRow
from camelcards.schemas.jobs import MAX_WAIT_SECONDS, Batch, HandOrder, Job, Status
from camelcards.schemas.paging import MAX_LIMIT, Page
from camelcards.scoring.checking.findings import Check
from camelcards.scoring.hands import Hand
from camelcards.scoring.reading import as_bytes

__all__ = [
    "Batch",
    "Board",
    "Client",
    "ClientError",
    "Job",
    "RaceRow",
    "ServiceError",
    "Unreachable",
    "Verdict",
    "WinningsRow",
]

_DEFAULT_URL = "http://127.0.0.1:8000"

_Item = TypeVar("_Item")
_Work = TypeVar("_Work", Job, Batch)


class _BoardSettings(TypedDict, total=False):
    title: str | None
    public: bool | None
    opens_at: datetime | None
    closes_at: datetime | None
    max_wrong: int | None
    penalty_seconds: int | None
    hints: bool | None


class Client:
    """`url` and `api_key` default to `CAMELCARDS_URL` and `CAMELCARDS_API_KEY`.

    `retry_seconds` is how long one request is repeated before its error is raised. Every `wait`
    is in seconds, and may be longer than the API's limit of 60, or `math.inf`.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, retry_seconds: float = 120
    ) -> None:
        self._transport = Transport(
            url or os.environ.get("CAMELCARDS_URL") or _DEFAULT_URL,
            api_key or os.environ.get("CAMELCARDS_API_KEY"),
            retry_seconds,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def submit(
        self,
        content: str | bytes,
        *,
        name: str | None = None,
        wait: float = 0,
        idempotency_key: str | None = None,
    ) -> Job:
        """Queue one input. A bad one raises `ServiceError` with the code `invalid_input`."""
        return self._submit("/v1/jobs", content, {"name": name}, wait, idempotency_key)

    def job(self, job_id: UUID | str, *, wait: float = 0) -> Job:
        return self._wait_for(Job, _path("jobs", job_id), wait)

    def jobs(self, *, status: Status | None = None) -> Iterator[Job]:
        """Newest first."""
        return self._items(Page[Job], "/v1/jobs", status=status)

    def input(self, job_id: UUID | str) -> bytes:
        return self._transport.send("GET", _path("jobs", job_id, "input")).content

    def hands(self, job_id: UUID | str, *, order: HandOrder = "line") -> Iterator[Hand]:
        return self._items(Page[Hand], _path("jobs", job_id, "hands"), order=order)

    def retry(self, job_id: UUID | str) -> Job:
        """Queue again a job that ran out of attempts."""
        return self._transport.fetch(Job, "POST", _path("jobs", job_id, "retry"))

    def delete(self, job_id: UUID | str) -> None:
        self._transport.send("DELETE", _path("jobs", job_id))

    def check(
        self,
        job_id: UUID | str,
        *,
        part: int,
        answer: int | None = None,
        ranking: list[str] | None = None,
    ) -> Check:
        """As `camelcards.check`, on a stored job's input. `ranking` lists hands, weakest first."""
        sent = {"part": part, "answer": answer, "ranking": ranking}
        return self._transport.fetch(Check, "POST", _path("jobs", job_id, "checks"), json=sent)

    def submit_batch(
        self,
        inputs: Iterable[tuple[str, str | bytes]],
        *,
        wait: float = 0,
        idempotency_key: str | None = None,
    ) -> Batch:
        """Queue up to 1,000 inputs, 64 MiB in all, given as pairs of a name and its content."""
        files = [("files", (name or "input", as_bytes(content))) for name, content in inputs]
        if not files:
            raise ClientError("A batch needs at least one input.")
        key = idempotency_key or str(uuid4())
        batch = self._transport.fetch(
            Batch, "POST", "/v1/batches", idempotency_key=key, files=files
        )
        return self.batch(batch.id, wait=wait) if wait and not batch.finished else batch

    def batch(self, batch_id: UUID | str, *, wait: float = 0) -> Batch:
        return self._wait_for(Batch, _path("batches", batch_id), wait)

    def batch_jobs(self, batch_id: UUID | str) -> Iterator[Job]:
        """In the order sent."""
        return self._items(Page[Job], _path("batches", batch_id, "jobs"))

    def create_board(
        self,
        slug: str,
        *,
        kind: Kind,
        keep: Keep | None = None,
        **settings: Unpack[_BoardSettings],
    ) -> Board:
        sent = to_jsonable_python({"slug": slug, "kind": kind, "keep": keep, **settings})
        return self._transport.fetch(Board, "POST", "/v1/boards", json=sent)

    def boards(self) -> Iterator[Board]:
        """Newest first."""
        return self._items(Page[Board], "/v1/boards")

    def board(self, slug: str) -> Board:
        return self._transport.fetch(Board, "GET", _path("boards", slug))

    def update_board(self, slug: str, **changes: Unpack[_BoardSettings]) -> Board:
        """Change the settings that are given. None puts one back to its default."""
        sent = to_jsonable_python(changes)
        return self._transport.fetch(Board, "PATCH", _path("boards", slug), json=sent)

    def delete_board(self, slug: str) -> None:
        self._transport.send("DELETE", _path("boards", slug))

    def enter(
        self,
        slug: str,
        player: str,
        content: str | bytes,
        *,
        name: str | None = None,
        wait: float = 0,
        idempotency_key: str | None = None,
    ) -> Job:
        """As `submit`, and the job counts for a player on a winnings board."""
        path, params = _path("boards", slug, "entries"), {"player": player, "name": name}
        return self._submit(path, content, params, wait, idempotency_key)

    def race_input(self, slug: str, player: str) -> str:
        """The player's own input. The first call enters them in the race."""
        path = _path("boards", slug, "inputs")
        return self._transport.send("POST", path, params={"player": player}).text

    def claim(
        self, slug: str, player: str, *, part: int, answer: int, idempotency_key: str | None = None
    ) -> Verdict:
        sent = {"player": player, "part": part, "answer": answer}
        path, key = _path("boards", slug, "claims"), idempotency_key or str(uuid4())
        return self._transport.fetch(Verdict, "POST", path, idempotency_key=key, json=sent)

    def standings(self, slug: str, *, part: int = 1) -> Iterator[WinningsRow | RaceRow]:
        """Best first. `part` chooses the total that a winnings board ranks by."""
        return self._items(Standings, _path("boards", slug, "standings"), part=part)

    def standings_around(
        self, slug: str, player: str, *, part: int = 1, limit: int = 11
    ) -> list[WinningsRow | RaceRow]:
        path = _path("boards", slug, "standings")
        params = {"part": part, "around": player, "limit": limit}
        return self._transport.fetch(Standings, "GET", path, params=params).items

    def remove_player(self, slug: str, player: str) -> None:
        path = _path("boards", slug, "standings")
        self._transport.send("DELETE", path, params={"player": player})

    def _submit(
        self, path: str, content: str | bytes, params: dict[str, Any], wait: float, key: str | None
    ) -> Job:
        deadline = time.monotonic() + wait
        job = self._transport.fetch(
            Job,
            "POST",
            path,
            idempotency_key=key or str(uuid4()),
            params={**params, "wait": min(wait, MAX_WAIT_SECONDS)},
            content=as_bytes(content),
        )
        wait_left = deadline - time.monotonic()
        return self.job(job.id, wait=wait_left) if wait_left > 0 and not job.finished else job

    def _wait_for(self, model: type[_Work], path: str, wait: float) -> _Work:
        deadline = time.monotonic() + wait
        while True:
            step = min(max(deadline - time.monotonic(), 0), MAX_WAIT_SECONDS)
            work = self._transport.fetch(model, "GET", path, params={"wait": round(step, 3)})
            if work.finished or time.monotonic() >= deadline:
                return work

    def _items(self, page_type: type[Page[_Item]], path: str, **params: Any) -> Iterator[_Item]:
        params["limit"] = MAX_LIMIT
        while True:
            page = self._transport.fetch(page_type, "GET", path, params=params)
            yield from page.items
            if page.next_cursor is None:
                return
            params["cursor"] = page.next_cursor


def _path(*segments: object) -> str:
    return "/v1/" + "/".join(quote(str(segment), safe="") for segment in segments)
