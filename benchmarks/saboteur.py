"""The faults of the chaos run."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psutil

from benchmarks.load import send_messages
from tests.support.receiver import Receiver, answer
from tests.support.servers import Postgres, Redis
from tests.support.stack import Stack

LEASE_SECONDS = 3


class Saboteur:
    """Each public method breaks something, and puts back only what a supervisor would."""

    def __init__(
        self,
        stack: Stack,
        postgres: Postgres,
        redis: Redis,
        receivers: list[Receiver],
        rng: random.Random,
    ) -> None:
        self._stack, self._postgres, self._redis, self._rng = stack, postgres, redis, rng
        self._receivers = receivers
        self._workers = [stack.start_worker(), stack.start_worker()]

    def kill_pool_child(self) -> None:
        with suppress(psutil.NoSuchProcess):
            for child in self._rng.choice(self._workers).children()[:1]:
                child.kill()

    def kill_worker(self) -> None:
        self._workers.pop(0).kill()
        self._workers.append(self._stack.start_worker())

    def terminate_worker(self) -> None:
        self._workers.pop(0).stop()
        self._workers.append(self._stack.start_worker())

    def freeze_worker(self) -> None:
        worker = self._rng.choice(self._workers)
        self._for_a_while(worker.freeze, worker.resume)

    def kill_api(self) -> None:
        self._stack.api.kill()
        self._stack.start_api()

    def freeze_api(self) -> None:
        self._for_a_while(self._stack.api.freeze, self._stack.api.resume)

    def restart_redis(self) -> None:
        self._for_a_while(self._redis.stop, self._redis.start)

    def freeze_redis(self) -> None:
        self._for_a_while(self._redis.process.freeze, self._redis.process.resume)

    def flush_redis(self) -> None:
        self._redis.client.flushall()

    def crash_postgresql(self) -> None:
        self._for_a_while(self._postgres.crash, self._postgres.start)

    def freeze_postgresql(self) -> None:
        self._for_a_while(self._postgres.process.freeze, self._postgres.process.resume)

    def fail_deliveries(self) -> None:
        def answer_with(status: int) -> None:
            for receiver in self._receivers:
                receiver.behave = answer(status)

        self._for_a_while(partial(answer_with, 503), partial(answer_with, 204))

    def repeat_messages(self) -> None:
        send_messages(self._redis.url, 100)

    def _for_a_while(self, begin: Callable[[], object], end: Callable[[], object]) -> None:
        begin()
        time.sleep(self._rng.uniform(0.5, 2) * LEASE_SECONDS)
        end()
