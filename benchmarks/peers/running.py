"""Start a peer as our service is started: new servers, one API process and two worker processes."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from procrastinate.schema import SchemaManager

from benchmarks.peers.storage import SCHEMA
from tests.support.processes import Process, free_port
from tests.support.samples import ROOT
from tests.support.servers import Postgres, Redis


class Peer:
    """A running peer, with as much of `Stack`'s interface as sending jobs to it takes."""

    key = ""

    def __init__(self, port: int, connection: psycopg.Connection) -> None:
        self.url, self._connection = f"http://127.0.0.1:{port}", connection

    def sql(self, statement: str) -> list[tuple]:
        return self._connection.execute(statement).fetchall()


@contextmanager
def celery_peer() -> Iterator[Peer]:
    module = "benchmarks.peers.on_celery"
    worker = ["celery", "-A", f"{module}:app", "worker", "--concurrency", 2, "--without-mingle"]
    with Redis() as redis, _peer(module, [worker], SCHEMA, BROKER_URL=redis.url) as peer:
        yield peer


@contextmanager
def procrastinate_peer() -> Iterator[Peer]:
    module = "benchmarks.peers.on_procrastinate"
    with _peer(module, [[module]] * 2, f"{SCHEMA}; {SchemaManager.get_schema()}") as peer:
        yield peer


@contextmanager
def _peer(module: str, workers: list[list], schema: str, **variables: str) -> Iterator[Peer]:
    with Postgres() as postgres, TemporaryDirectory() as folder, ExitStack() as running:
        url, port = postgres.new_database(), free_port()
        connection = running.enter_context(psycopg.connect(url, autocommit=True))
        connection.execute(schema)
        # Celery ranks its own variables above the broker that the peer names.
        env = {name: value for name, value in os.environ.items() if not name.startswith("CELERY_")}
        env |= {"DATABASE_URL": url, **variables}
        api = ["uvicorn", f"{module}:api", "--port", port, "--no-access-log"]
        processes = []
        for number, command in enumerate([api, *workers]):
            log = Path(folder, f"{number}.log")
            processes.append(Process([sys.executable, "-m", *command], log, cwd=ROOT, env=env))
            running.callback(processes[-1].kill)
        processes[0].wait_for_log("Uvicorn running")
        yield Peer(port, connection)
