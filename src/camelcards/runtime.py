"""What every process of the service runs on: its settings, the database and the broker."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from camelcards.broker import Broker, Message
from camelcards.notices import Notices
from camelcards.settings import Settings
from camelcards.storage.database import Database


@dataclass(frozen=True)
class Transaction:
    """Once it has committed, `outbox` is published and those who wait for `changed` are woken."""

    connection: Connection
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
        # Not sooner, or a worker could look for a job that it cannot see yet.
        self.broker.publish(transaction.outbox)
        self.notices.send(dict.fromkeys(transaction.changed) | transaction.final_documents)
