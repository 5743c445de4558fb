"""The parts that every process of the service has."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from camelcards.jobs.broker import Broker, Message
from camelcards.settings import Settings
from camelcards.storage.database import Database


@dataclass(frozen=True)
class Transaction:
    """A transaction that may queue jobs. `outbox` is published once it has committed."""

    connection: Connection
    max_backlog: int
    outbox: list[Message] = field(default_factory=list)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.broker = Broker(settings)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self.database.writing() as connection:
            transaction = Transaction(connection, self.settings.max_backlog)
            yield transaction
        # Not sooner, or a worker could look for a job that it cannot see yet.
        self.broker.publish(transaction.outbox)
