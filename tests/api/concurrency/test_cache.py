import asyncio
from itertools import count

import pytest

from camelcards_api.concurrency.cache import Cache


def counting():
    numbers = count(1)

    async def load():
        await asyncio.sleep(0)
        return next(numbers)

    return load


def test_a_value_is_loaded_once_until_it_is_too_old_outdated_or_evicted():
    async def run():
        cache, load = Cache(max_size=2), counting()
        assert await asyncio.gather(cache.get("a", load), cache.get("a", load)) == [1, 1]
        assert await cache.get("a", load, max_age=0) == 2
        assert await cache.get("a", load, version=1) == 3
        assert await cache.get("b", load) == 4
        assert await cache.get("a", load, version=1) == 3
        assert await cache.get("c", load) == 5
        assert await cache.get("a", load, version=1) == 3
        assert await cache.get("b", load) == 6

    asyncio.run(run())


def test_neither_a_miss_nor_a_failure_is_kept():
    async def fail():
        raise TimeoutError

    async def run():
        cache = Cache()
        assert await cache.get("a", lambda: asyncio.sleep(0)) is None
        with pytest.raises(TimeoutError):
            await cache.get("b", fail)
        assert len(cache) == 0

    asyncio.run(run())


def test_a_cancelled_request_does_not_cancel_a_shared_load():
    async def run():
        cache, load = Cache(), counting()
        leaving, staying = (asyncio.create_task(cache.get("a", load)) for _ in range(2))
        await asyncio.sleep(0)
        leaving.cancel()
        assert await staying == 1

    asyncio.run(run())
