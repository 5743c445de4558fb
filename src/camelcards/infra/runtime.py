"""What every process of the service runs on: its settings, the database and the broker."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from camelcards.errors import WriteConflict
from camelcards.infra.database.counters import add_to_counters, add_to_usage
from camelcards.infra.database.database import Database
from camelcards.infra.database.schema_guard import require_own_schema
from camelcards.infra.messaging.broker import Broker
from camelcards.infra.messaging.notifications import Notifier
from camelcards.infra.settings import Settings

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_ATTEMPTS = 8
# Lets other writers in: on SQLite, the one that has just committed would get the lock again.
_SECONDS_BETWEEN_STEPS = 0.002


@dataclass
class Transaction:
    """A connection, the counters to add before its commit, and what to publish after it."""

    connection: Connection
    # By project key, and then by column of the table `usage`.
    usage: defaultdict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    counters: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    workers_to_wake: int = 0
    wakes_dispatcher: bool = False
    notifications: dict[str, str | None] = field(default_factory=dict)

    def notify(self, topics: Iterable[object]) -> None:
        """After the commit, wake the requests that wait for these jobs, batches or feeds."""
        self.notifications.update(dict.fromkeys(str(topic) for topic in topics if topic))


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.broker = Broker(settings)
        self.notifier = Notifier(settings)

    def transact(
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` in a transaction. After a conflict it runs again, so it must only do SQL."""
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                with self.database.writing() as connection:
                    require_own_schema(connection)
                    transaction = Transaction(connection)
                    result = work(transaction, *args, **kwargs)
                    add_to_usage(connection, transaction.usage)
                    add_to_counters(connection, transaction.counters)
                break
            except WriteConflict:
                if not attempts_left:
                    raise
        # Only after the commit, or a worker could look for a job that it cannot see yet.
        try:
            if transaction.workers_to_wake:
                self.broker.wake_workers(transaction.workers_to_wake)
            if transaction.wakes_dispatcher:
                self.broker.wake_dispatcher()
            self.notifier.send(transaction.notifications)
        except Exception:
            # A caller who saw this error would send committed work again.
            log.exception("Publishing after a commit failed")
        return result

    def transact_in_steps(
        self, step: Callable[Concatenate[Transaction, P], int], *args: P.args, **kwargs: P.kwargs
    ) -> int:
        """Repeat `step`, each time in a short transaction, until it returns 0. Returns the sum."""
        total = 0
        while count := self.transact(step, *args, **kwargs):
            total += count
            time.sleep(_SECONDS_BETWEEN_STEPS)
        return total
