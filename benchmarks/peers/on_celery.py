"""The peer on plain Celery and Redis."""

import os
from functools import cache

from celery import Celery
from fastapi import Body, FastAPI
from psycopg_pool import ConnectionPool

from benchmarks.peers.storage import FINISH, INSERT, READ, Batch, Input, columns, results

api = FastAPI()
app = Celery(broker=os.environ["BROKER_URL"])
app.conf.update(task_ignore_result=True, task_acks_late=True, task_reject_on_worker_lost=True)


@cache
def _pool() -> ConnectionPool:
    """Each process opens its own pool, after Celery has forked it."""
    url = os.environ["DATABASE_URL"]
    return ConnectionPool(url, min_size=1, max_size=10, kwargs={"autocommit": True}, open=True)


@app.task
def score(key: int) -> None:
    with _pool().connection() as connection:
        [content] = connection.execute(READ, [key], binary=True).fetchone()
        connection.execute(FINISH, [*results(content), key])


def _enqueue(inputs: list[Input]) -> list[int]:
    with _pool().connection() as connection:
        keys = [key for [key] in connection.execute(INSERT, columns(inputs))]
    with app.producer_or_acquire() as producer:
        for key in keys:
            score.apply_async([key], producer=producer)
    return keys


@api.post("/v1/jobs", status_code=202)
def submit(name: str, content: bytes = Body(media_type="text/plain")) -> list[int]:
    return _enqueue([Input(name=name, input=content)])


@api.post("/v1/batches", status_code=202)
def submit_batch(batch: Batch) -> list[int]:
    return _enqueue(batch.inputs)
