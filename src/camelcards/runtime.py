"""What every process of the service runs on: its settings, the database and the broker."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from camelcards.broker import Broker, Message
from camelcards.settings import Settings
from camelcards.storage.database import Database


@dataclass(frozen=True)
class Transaction:
    """Once it has committed, `outbox` is published and those who wait for `changed` are woken."""

    connection: Connection
    outbox: list[Message] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.broker = Broker(settings)

    @contextmanager
    def transaction(self, *, freeing: bool = False) -> Iterator[Transaction]:
        with self.database.writing(freeing=freeing) as connection:
            transaction = Transaction(connection)
            yield transaction
        # Not sooner, or a worker could look for a job that it cannot see yet.
        self.broker.publish(transaction.outbox)
