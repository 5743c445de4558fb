"""What the clients' methods share: closing, submitting, long polling and pagination."""

import time
from collections.abc import Iterator
from typing import Any, Self, TypeVar
from urllib.parse import quote
from uuid import uuid4

from camelcards.client._transport import WAIT_STEP_SECONDS, Transport
from camelcards.schemas.jobs import Batch, Job
from camelcards.schemas.paging import MAX_LIMIT, Page
from camelcards.scoring.parser import as_bytes

_Item = TypeVar("_Item")
_Job = TypeVar("_Job", bound=Job)
_Work = TypeVar("_Work", bound=Job | Batch)


class BaseClient:
    _transport: Transport

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def _submit(
        self,
        model: type[_Job],
        path: str,
        content: str | bytes,
        params: dict[str, Any],
        wait: float,
        key: str | None,
    ) -> _Job:
        deadline = time.monotonic() + wait
        job = self._transport.fetch(
            model,
            "POST",
            path,
            idempotency_key=key or str(uuid4()),
            params={**params, "wait": min(wait, WAIT_STEP_SECONDS)},
            content=as_bytes(content),
        )
        wait_left = deadline - time.monotonic()
        if job.finished or wait_left <= 0:
            return job
        return self._wait_for(model, path_of("jobs", job.id), wait_left)

    def _wait_for(self, model: type[_Work], path: str, wait: float) -> _Work:
        deadline = time.monotonic() + wait
        while True:
            step = min(max(deadline - time.monotonic(), 0), WAIT_STEP_SECONDS)
            work = self._transport.fetch(model, "GET", path, params={"wait": round(step, 3)})
            if work.finished or time.monotonic() >= deadline:
                return work

    def _paginate(self, page_type: type[Page[_Item]], path: str, **params: Any) -> Iterator[_Item]:
        params["limit"] = MAX_LIMIT
        while True:
            page = self._transport.fetch(page_type, "GET", path, params=params)
            yield from page.items
            if page.next_cursor is None:
                return
            params["cursor"] = page.next_cursor


def path_of(*segments: object) -> str:
    return "/v1/" + "/".join(quote(str(segment), safe="") for segment in segments)
