"""The peer on Procrastinate, whose queue is in PostgreSQL."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvloop
from fastapi import Body, FastAPI
from procrastinate import App, PsycopgConnector

from benchmarks.peers.storage import FINISH, INSERT, READ, Batch, Input, columns, results

# Each worker process runs several jobs at once, so that it scores while others wait for a commit.
_CONCURRENCY = 8

connector = PsycopgConnector(
    conninfo=os.environ["DATABASE_URL"],
    max_size=10,
    configure=lambda connection: connection.set_autocommit(True),
)
app = App(connector=connector)


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with app.open_async():
        yield


api = FastAPI(lifespan=_lifespan)


@app.task(name="score")
async def score(key: int) -> None:
    async with connector.pool.connection() as connection:
        [content] = await (await connection.execute(READ, [key], binary=True)).fetchone()
        await connection.execute(FINISH, [*results(content), key])


async def _enqueue(inputs: list[Input]) -> list[int]:
    """The jobs and their messages are stored in one commit."""
    async with connector.pool.connection() as connection, connection.transaction():
        keys = [key async for [key] in await connection.execute(INSERT, columns(inputs))]
        deferrer = score.configure(connection=connection)
        await deferrer.batch_defer_async(*({"key": key} for key in keys))
    return keys


@api.post("/v1/jobs", status_code=202)
async def submit(name: str, content: bytes = Body(media_type="text/plain")) -> list[int]:
    return await _enqueue([Input(name=name, input=content)])


@api.post("/v1/batches", status_code=202)
async def submit_batch(batch: Batch) -> list[int]:
    return await _enqueue(batch.inputs)


async def _work() -> None:
    async with app.open_async():
        await app.run_worker_async(concurrency=_CONCURRENCY)


if __name__ == "__main__":
    uvloop.run(_work())
