"""Stream a download in steps. Between them it holds no thread or connection, and little memory."""

import re
from collections.abc import AsyncIterator, Generator, Iterator
from contextlib import closing
from urllib.parse import quote

from anyio import to_thread
from fastapi import Request
from fastapi.responses import StreamingResponse
from starlette.types import Send

from camelcards.projects import Project
from camelcards_api.state import app_state

# Sent in small pieces, so that the server's write buffer stays small for a client that stalls.
_PIECE_BYTES = 128 * 1024


class Download(StreamingResponse):
    """A streamed reply that holds one of its project's slots until it ends or the client leaves."""

    media_type = "application/octet-stream"

    def __init__(
        self,
        request: Request,
        project: Project,
        steps: Generator[str | bytes, None, None],
        filename: str | None,
        # FastAPI reads this default for the OpenAPI document.
        status_code: int = 200,
    ) -> None:
        self._app, self._project_key, self._steps = app_state(request), project.key, steps
        super().__init__(self._pieces(steps), status_code)
        if filename:
            self.headers["Content-Disposition"] = _attachment(filename)

    async def stream_response(self, send: Send) -> None:
        async with self._app.downloads.slot(self._project_key):
            with closing(self._steps):
                await super().stream_response(send)

    async def _pieces(self, steps: Iterator[str | bytes]) -> AsyncIterator[bytes]:
        while True:
            # Too late for a refusal: the status has been sent.
            async with self._app.reads.slot(self._project_key, may_refuse=False):
                step = await to_thread.run_sync(next, steps, None)
            if step is None:
                return
            step = step.encode() if isinstance(step, str) else step
            for start in range(0, len(step), _PIECE_BYTES):
                yield step[start : start + _PIECE_BYTES]


class CsvResponse(Download):
    media_type = "text/csv"


def _attachment(filename: str) -> str:
    plain = re.sub(r"[^\w .()+-]", "_", filename, flags=re.ASCII)
    exact = "" if plain == filename else f"; filename*=UTF-8''{quote(filename, safe='')}"
    return f'attachment; filename="{plain}"{exact}'
