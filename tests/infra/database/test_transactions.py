import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from camelcards.infra.database.tables import jobs
from camelcards.infra.messaging.broker import Broker
from camelcards.infra.messaging.notifications import Notifier
from camelcards.infra.settings import Settings
from tests.support.direct import count, submit_job
from tests.support.processes import free_port


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_deadlocked_transaction_runs_again(runtime, caplog):
    both_hold_one, attempts = threading.Barrier(2), []

    def lock_both(transaction, first, second):
        attempts.append(first)
        transaction.connection.execute(text(f"SELECT pg_advisory_xact_lock({first})"))
        if attempts.count(first) == 1:
            both_hold_one.wait(60)
        transaction.connection.execute(text(f"SELECT pg_advisory_xact_lock({second})"))
        return first

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda n: runtime.transact(lock_both, n, 3 - n), (1, 2)))
    assert (results, len(attempts)) == ([1, 2], 3)
    assert "deadlock detected" in caplog.text
    assert "unavailable" not in caplog.text
    assert not runtime.database.last_write_failed


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_bug_in_publishing_is_logged_and_the_commit_stands(runtime, monkeypatch, caplog):
    monkeypatch.setattr(runtime.broker, "wake_workers", lambda _: 1 / 0)
    assert (submit_job(runtime, "AAAAA 1").status, count(runtime, jobs)) == ("queued", 1)
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(
    "use",
    [
        lambda settings: Broker(settings).wake_workers(1),
        lambda settings: Broker(settings).is_up(),
        lambda settings: Notifier(settings).send({"topic": None}),
    ],
    ids=["wake_workers", "is_up", "notify"],
)
def test_a_broker_that_is_down_is_logged_with_the_cause(use, caplog):
    with caplog.at_level(logging.WARNING):
        assert not use(Settings(broker_url=f"redis://127.0.0.1:{free_port()}"))
    assert "refused" in caplog.text
