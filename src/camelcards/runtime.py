"""What every process of the service runs on: its settings, the database and the broker."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from camelcards.broker import Broker, Message
from camelcards.notices import Notices
from camelcards.settings import Settings
from camelcards.storage.database import Database
from camelcards.storage.tables import job_counts
from camelcards.storage.tallies import tally


@dataclass(frozen=True)
class Transaction:
    """`job_counts` and `tallies` are added last of all.

    Once it has committed, `outbox` is published and those who wait for `changed` are woken.
    """

    connection: Connection
    job_counts: Counter[str] = field(default_factory=Counter)
    tallies: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    outbox: list[Message] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)
    final_documents: dict[str, str] = field(default_factory=dict)


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.broker = Broker(settings)
        self.notices = Notices(settings)

    @contextmanager
    def transaction(self, *, freeing: bool = False) -> Iterator[Transaction]:
        with self.database.writing(freeing=freeing) as connection:
            transaction = Transaction(connection)
            yield transaction
            tally(connection, transaction.job_counts, job_counts)
            tally(connection, transaction.tallies)
        # Not sooner, or a worker could look for a job that it cannot see yet.
        self.broker.publish(transaction.outbox)
        self.notices.send(dict.fromkeys(transaction.changed) | transaction.final_documents)
