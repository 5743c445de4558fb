"""The list of workers. A worker is live until it stops, or misses its heartbeats for a lease."""

import os
import socket
from datetime import datetime, timedelta
from importlib.metadata import version
from uuid import UUID, uuid4

from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select, update

from camelcards.infra.clock import now
from camelcards.infra.database.tables import workers
from camelcards.infra.runtime import Transaction


class Worker(BaseModel):
    id: UUID
    host: str
    pid: int
    version: str
    processes: int = 1
    embedded: bool
    started_at: datetime
    last_heartbeat_at: datetime


def this_worker(*, embedded: bool) -> Worker:
    return Worker(
        id=uuid4(),
        host=socket.gethostname(),
        pid=os.getpid(),
        version=version("camelcards"),
        embedded=embedded,
        started_at=now(),
        last_heartbeat_at=now(),
    )


def record_heartbeat(transaction: Transaction, worker: Worker, seconds: float) -> None:
    connection = transaction.connection
    times = {"last_heartbeat_at": now(), "expires_at": now() + timedelta(seconds=seconds)}
    if not connection.execute(update(workers).filter_by(id=worker.id).values(times)).rowcount:
        # A new worker clears away the dead ones. One that was only frozen adds itself again.
        connection.execute(delete(workers).where(workers.c.expires_at < now()))
        connection.execute(insert(workers).values(worker.model_dump() | times))


def remove_worker(transaction: Transaction, worker: Worker) -> None:
    transaction.connection.execute(delete(workers).filter_by(id=worker.id))


def live_workers(connection: Connection) -> list[Worker]:
    live = select(workers).where(workers.c.expires_at >= now()).order_by(workers.c.started_at)
    return [Worker.model_validate(row._asdict()) for row in connection.execute(live)]
