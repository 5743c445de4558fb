"""The process that `camelcards.testing` starts: `serve`, and the calls that its fixtures make.

A call is a line of JSON on standard input, and its reply a line on standard output. The service
stops when that input ends, so it cannot outlive a pytest that is killed.
"""

import json
import signal
import sys
import threading
import time
from datetime import timedelta
from itertools import count
from typing import Any

from camelcards.boards.boards import get_board
from camelcards.boards.periods import clamp_to_window, period_at
from camelcards.boards.winners import GRACE, finalize_next_board
from camelcards.errors import BadRequest, Refusal
from camelcards.infra import clock
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.projects.keys import create_key
from camelcards.service.delete_project import delete_project
from camelcards.service.projects import find_project, get_project
from camelcards.service.revoke import revoke_key
from camelcards_cli.service.server import serve_until_stopped

_POLL_SECONDS = 0.01


class FixtureCalls:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._numbers = count(1)

    def start_test(self) -> str:
        name = f"test-{next(self._numbers)}"
        self._key_id, key = self._runtime.transact(create_key, name, ["manage"])
        with self._runtime.database.reading() as connection:
            self._project = find_project(connection, name)
        return key

    def end_test(self) -> None:
        """Delete the project, to free its slugs for the next test and to stop its webhooks."""
        # Revoked first, because `delete_project` would then wait for the cache of keys to expire.
        self._runtime.transact(revoke_key, self._key_id)
        list(delete_project(self._runtime, self._project))
        clock.set_offset(timedelta(0))

    def end_period(self, slug: str) -> dict[str, Any] | None:
        with self._runtime.database.reading() as connection:
            board = get_board(connection, self._project, slug)
        # The jobs must finish first, because moving the clock would expire their leases.
        while get_project(self._runtime, self._project).usage.unfinished:
            time.sleep(_POLL_SECONDS)
        period = period_at(board, clamp_to_window(board, clock.now()))
        ends = [end for end in (period and period.ends_at, board.closes_at) if end]
        if not ends:
            raise BadRequest(f"The board {slug} never ends: it has no reset and no closes_at.")
        clock.set_offset(max(min(ends) + GRACE, clock.now()) - clock.real_now())
        # The sweeper would do this too, but up to two seconds later.
        self._runtime.transact_in_steps(finalize_next_board)
        return period.model_dump(mode="json") if period else None


def _answer_calls() -> None:
    calls = FixtureCalls(Runtime(Settings.from_environment()))
    try:
        for function, *arguments in map(json.loads, sys.stdin):
            try:
                reply = {"result": getattr(calls, function)(*arguments)}
            except Refusal as refusal:
                reply = {"error": str(refusal)}
            print(json.dumps(reply), flush=True)
    except Exception:
        sys.excepthook(*sys.exc_info())
    signal.raise_signal(signal.SIGTERM)


def main() -> None:
    threading.Thread(target=_answer_calls, daemon=True).start()
    serve_until_stopped("127.0.0.1", port=0, allow_anonymous=False, processes=1)
