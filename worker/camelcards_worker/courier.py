"""The courier: a thread in each worker process that makes the deliveries that are due.

The Celery task only wakes it. A task that waited for a receiver would hold up scoring.
"""

import logging
import threading
from collections import Counter
from concurrent.futures import Future, wait
from contextlib import closing, suppress

from camelcards.broker import SECONDS_BETWEEN_WAKINGS
from camelcards.errors import DatabaseAway
from camelcards.runtime import Runtime
from camelcards.webhooks.attempts import Attempt, Reply, give_back, settle, take_due, webhooks_due
from camelcards_worker.sender import ATTEMPT_SECONDS, Sender

log = logging.getLogger("camelcards.worker")

REQUESTS_TO_A_WEBHOOK = 16

# Shared out evenly, so that receivers that hang cannot take another's part.
_REQUESTS_IN_ALL = 256
# Looking finds retries, ended leases, and whatever a lost message was about.
_LOOK_SECONDS = 1
# Long enough for a nearby receiver to answer them all, so that one commit serves them all.
_GATHER_SECONDS = 0.02
_GRACE_SECONDS = 1
_STOP_SECONDS = 5


class Courier:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lease_seconds = ATTEMPT_SECONDS + runtime.settings.lease_seconds
        self._in_hand: dict[Future[Reply], Attempt] = {}
        self._just_sent: dict[Future[Reply], Attempt] = {}
        self._woken, self._stopping = threading.Event(), threading.Event()

    def start(self) -> None:
        # Not made sooner: a thread object that is inherited through a fork counts as stopped.
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """What has no answer after a moment is given back, for any worker to send again."""
        self._stopping.set()
        self.wake()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        with closing(Sender(self._runtime.settings.webhook_allowed_networks)) as sender:
            was_woken = False
            while not self._stopping.is_set():
                self._woken.clear()
                try:
                    self._send_what_is_due(sender)
                except DatabaseAway:
                    self._stopping.wait(_LOOK_SECONDS)
                except Exception:
                    log.exception("A round of deliveries failed")
                    self._stopping.wait(_LOOK_SECONDS)
                # What is planned just after a message gets none of its own.
                pause = SECONDS_BETWEEN_WAKINGS if was_woken else _LOOK_SECONDS
                was_woken = self._stopping.is_set() or self._woken.wait(pause)
            wait(self._in_hand, _GRACE_SECONDS)
            with suppress(DatabaseAway):
                self._hand_over()

    def _send_what_is_due(self, sender: Sender) -> None:
        wait(self._just_sent, _GATHER_SECONDS)
        self._just_sent = {}
        ended = [future for future in self._in_hand if future.done()]
        rooms = self._rooms(self._in_hand.keys() - ended)
        if not (ended or rooms):
            return
        with self._runtime.database.writing() as connection:
            replies = self._replies(ended)
            settle(connection, replies)
            # A failure may have paused or disabled its webhook.
            failed = any(reply.error for _, reply in replies)
            due = webhooks_due(connection) if failed else rooms
            taken = [
                attempt
                for key in rooms.keys() & due.keys()
                for attempt in take_due(connection, key, rooms[key], self._lease_seconds)
            ]
        for future in ended:
            del self._in_hand[future]
        self._just_sent = {sender.send(attempt): attempt for attempt in taken}
        self._in_hand |= self._just_sent
        for future in self._just_sent:
            future.add_done_callback(lambda _: self.wake())
        errors = Counter((each.webhook_id, reply.error) for each, reply in replies if reply.error)
        for (webhook_id, error), count in errors.items():
            log.warning("Webhook %s missed %d of its deliveries: %s", webhook_id, count, error)

    def _rooms(self, waiting: set[Future[Reply]]) -> dict[int, int]:
        """How many more requests each webhook with something due may have."""
        # By id, since SQLite gives a deleted webhook's key to the next one.
        busy = Counter(self._in_hand[future].webhook_id for future in waiting)
        with self._runtime.database.reading() as connection:
            due = webhooks_due(connection)
        share = _REQUESTS_IN_ALL // (len({*due.values(), *busy}) or 1)
        most = min(share or 1, REQUESTS_TO_A_WEBHOOK)
        return {key: most - busy[id] for key, id in due.items() if busy[id] < most}

    def _replies(self, ended: list[Future[Reply]]) -> list[tuple[Attempt, Reply]]:
        return [(self._in_hand[future], future.result()) for future in ended]

    def _hand_over(self) -> None:
        if self._in_hand:
            ended, unanswered = wait(self._in_hand, 0)
            with self._runtime.database.writing() as connection:
                settle(connection, self._replies(list(ended)))
                give_back(connection, [self._in_hand[future] for future in unanswered])
