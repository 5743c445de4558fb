"""A delivery's life, step by step on each database. Nothing is sent."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

import pytest
from sqlalchemy import delete, event, select, update

from camelcards.errors import Conflict, NotFound, Unauthorized
from camelcards.events.feed import KEPT_FOR, delete_some_old_events
from camelcards.events.record import NewEvent, record
from camelcards.infra.clock import now
from camelcards.infra.database.tables import deliveries, events, webhooks
from camelcards.infra.runtime import Transaction
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.projects.keys import create_key
from camelcards.schemas.events import ClaimJudged
from camelcards.schemas.webhooks import NewWebhook, WebhookChanges
from camelcards.service.revoke import revoke_key
from camelcards.webhooks import endpoints
from camelcards.webhooks.attempts import (
    AttemptResult,
    lease_deliveries,
    record_results,
    webhooks_due,
)
from camelcards.webhooks.deliveries import (
    list_deliveries,
    retry_delivery,
    retry_failed_deliveries,
    send_test_event,
)
from camelcards.webhooks.statistics import read_delivery_statistics
from tests.support.direct import call, count
from tests.support.receiver import ALLOWED_NETWORKS

URL = "http://127.0.0.1/hook"
CLAIM = ClaimJudged(board="race", player="ada", part=1, correct=True, stars=1)
EVENT = NewEvent(DEFAULT_PROJECT.key, "claim.judged", CLAIM, "ada")
OTHER_PROJECT = Project(2, may_manage=True)
REFUSED = AttemptResult(500, "The receiver answered 500.")


@pytest.fixture
def webhook(runtime):
    return runtime.transact(
        endpoints.create_webhook, DEFAULT_PROJECT, NewWebhook(url=URL), None, ALLOWED_NETWORKS
    )


def record_events(runtime, *new_events):
    runtime.transact(record, new_events or [EVENT])


def lease(runtime, limit=10, seconds=60):
    with runtime.database.writing() as connection:
        due = webhooks_due(connection)
        return [each for key in due for each in lease_deliveries(connection, key, limit, seconds)]


def finish(runtime, attempt, result):
    runtime.transact(record_results, [(attempt, result)])


def execute(runtime, statement):
    with runtime.database.writing() as connection:
        connection.execute(statement)


def only_delivery(runtime, webhook):
    [delivery] = call(runtime, list_deliveries, webhook.id, None, 10, None).items
    return delivery


def change(runtime, webhook, **changes):
    return runtime.transact(
        endpoints.change_webhook,
        DEFAULT_PROJECT,
        webhook.id,
        WebhookChanges(**changes),
        None,
        ALLOWED_NETWORKS,
    )


def test_a_delivery_is_planned_and_deleted_with_its_event(runtime, webhook):
    with runtime.database.writing() as connection:
        record(Transaction(connection), [EVENT])
        connection.rollback()
    assert count(runtime, deliveries) == 0
    record_events(runtime)
    assert count(runtime, deliveries) == 1
    execute(runtime, delete(events))
    assert count(runtime, deliveries) == 0


def test_a_project_with_no_webhook_pays_one_statement(runtime):
    statements = []
    event.listen(
        runtime.database.engine, "before_cursor_execute", lambda *a: statements.append(a[2])
    )
    record_events(runtime, *[EVENT] * 25)
    assert len([sql for sql in statements if "webhooks" in sql or "deliveries" in sql]) == 1


def test_a_webhook_gets_no_events_of_another_project(runtime, webhook):
    runtime.transact(create_key, "other", ["read"])
    record_events(runtime, EVENT, EVENT._replace(project_key=OTHER_PROJECT.key))
    event_id = only_delivery(runtime, webhook).event_id
    with pytest.raises(NotFound):
        runtime.transact(retry_delivery, OTHER_PROJECT, webhook.id, event_id)


def test_retries_begin_within_ten_seconds_back_off_and_end_after_three_days(runtime, webhook):
    record_events(runtime)
    pauses = []
    while attempts := lease(runtime):
        before = now()
        finish(runtime, *attempts, REFUSED)
        if due_at := only_delivery(runtime, webhook).next_attempt_at:
            pauses.append(due_at - before)
            execute(runtime, update(deliveries).values(due_at=now()))
    delivery = only_delivery(runtime, webhook)
    assert (delivery.status, delivery.attempts, delivery.last_status) == ("failed", 30, 500)
    assert timedelta(seconds=3) < pauses[0] < timedelta(seconds=9)
    assert all(earlier < later for earlier, later in pairwise(pauses[:12]))
    assert timedelta(hours=72) < sum(pauses, timedelta()) < timedelta(hours=80)
    assert max(pauses[-5:]) - min(pauses[-5:]) > timedelta(seconds=10)

    runtime.transact(retry_delivery, DEFAULT_PROJECT, webhook.id, delivery.event_id)
    finish(runtime, *lease(runtime), REFUSED)
    assert only_delivery(runtime, webhook).next_attempt_at < now() + timedelta(seconds=9)


def test_dispatchers_never_hold_the_same_delivery_or_more_than_they_ask_for(runtime, webhook):
    record_events(runtime, *[EVENT] * 100)
    with ThreadPoolExecutor(8) as pool:
        batches = list(pool.map(lambda _: lease(runtime, limit=10), range(8)))
    assert [len(batch) for batch in batches] == [10] * 8
    assert len({attempt.key for batch in batches for attempt in batch}) == 80


def test_a_reply_after_the_lease_was_lost_changes_nothing(runtime, webhook):
    record_events(runtime)
    [stale], [fresh] = lease(runtime, seconds=0), lease(runtime)
    finish(runtime, fresh, AttemptResult(200))
    finish(runtime, stale, REFUSED)
    delivery = only_delivery(runtime, webhook)
    assert (delivery.status, delivery.attempts) == ("delivered", 1)


def test_a_410_from_a_former_url_neither_disables_the_new_one_nor_drops_the_event(runtime, webhook):
    record_events(runtime)
    [attempt] = lease(runtime)
    change(runtime, webhook, url=f"{URL}/new")
    finish(runtime, attempt, AttemptResult(410, "Gone."))
    assert call(runtime, endpoints.get_webhook, webhook.id).enabled
    assert only_delivery(runtime, webhook).status == "pending"


def test_pending_deliveries_wait_while_a_webhook_is_disabled(runtime, webhook):
    record_events(runtime)
    change(runtime, webhook, enabled=False)
    assert lease(runtime) == []
    change(runtime, webhook, enabled=True, url=f"{URL}/new")
    assert [attempt.url for attempt in lease(runtime)] == [f"{URL}/new"]


def test_deleting_a_webhook_fails_no_event(runtime, webhook):
    record_events(runtime, *[EVENT] * 1500)
    with ThreadPoolExecutor(5) as pool:
        writers = [pool.submit(record_events, runtime) for _ in range(20)]
        deletion = pool.submit(endpoints.delete_webhook, runtime, DEFAULT_PROJECT, webhook.id)
        writers += [pool.submit(record_events, runtime) for _ in range(80)]
    assert not any(each.exception() for each in (deletion, *writers))
    assert [count(runtime, table) for table in (events, deliveries, webhooks)] == [1600, 0, 0]


def state(runtime, webhook):
    found = call(runtime, endpoints.get_webhook, webhook.id)
    return found.enabled, found.disabled_reason


@pytest.mark.parametrize(("asked", "granted"), [(600, 600), (float("inf"), 3600)])
def test_retry_after_pauses_the_whole_webhook_up_to_a_cap(runtime, webhook, asked, granted):
    record_events(runtime, EVENT, EVENT)
    first, second = lease(runtime)
    finish(runtime, first, AttemptResult(429, "Busy.", asked))
    finish(runtime, second, AttemptResult(429, "Busy.", 1))
    record_events(runtime)
    assert lease(runtime) == []
    for delivery in call(runtime, list_deliveries, webhook.id, None, 10, None).items:
        assert granted - 60 < (delivery.next_attempt_at - now()).total_seconds() <= granted
    execute(runtime, update(webhooks).values(paused_until=now()))
    assert lease(runtime)


def test_a_new_url_or_a_retry_on_request_ends_a_pause(runtime, webhook):
    record_events(runtime, EVENT, EVENT)
    finish(runtime, *lease(runtime, limit=1), AttemptResult(503, "Busy.", 600))
    change(runtime, webhook, url=URL, enabled=True)
    assert lease(runtime) == []
    change(runtime, webhook, url=f"{URL}/new")
    [attempt] = lease(runtime, limit=1)
    finish(runtime, attempt, AttemptResult(503, "Busy.", 600))
    runtime.transact(retry_delivery, DEFAULT_PROJECT, webhook.id, attempt.event_id)
    assert lease(runtime)


def fail_once_days_ago(runtime, days):
    record_events(runtime)
    finish(runtime, *lease(runtime), REFUSED)
    earlier = now() - timedelta(days=days)
    failing = update(webhooks).where(webhooks.c.failing_since.is_not(None))
    execute(runtime, failing.values(failing_since=earlier))
    execute(runtime, update(deliveries).values(queued_at=earlier, due_at=earlier))


@pytest.mark.parametrize(("days", "expected"), [(2.9, (True, None)), (3.1, (False, "failing"))])
def test_three_days_of_failures_disable_a_webhook(runtime, webhook, days, expected):
    fail_once_days_ago(runtime, days)
    finish(runtime, *lease(runtime), REFUSED)
    assert state(runtime, webhook) == expected
    change(runtime, webhook, enabled=True)
    assert state(runtime, webhook) == (True, None)


def test_one_event_that_always_fails_does_not_disable_a_working_webhook(runtime, webhook):
    fail_once_days_ago(runtime, 4)
    record_events(runtime)
    old, new = lease(runtime)
    finish(runtime, new, AttemptResult(200))
    finish(runtime, old, REFUSED)
    assert state(runtime, webhook) == (True, None)


def test_two_brief_faults_days_apart_do_not_disable_a_webhook(runtime, webhook):
    fail_once_days_ago(runtime, 4)
    execute(runtime, delete(events))
    record_events(runtime)
    finish(runtime, *lease(runtime), REFUSED)
    assert state(runtime, webhook) == (True, None)


def test_all_failed_deliveries_are_retried_in_short_transactions(runtime, webhook):
    record_events(runtime, *[EVENT] * 2501)
    finish(runtime, *lease(runtime, limit=1), AttemptResult(200))
    pending = update(deliveries).filter_by(status="pending")
    execute(runtime, pending.values(status="failed", due_at=None))
    change(runtime, webhook, enabled=False)
    with pytest.raises(Conflict):
        retry_failed_deliveries(runtime, DEFAULT_PROJECT, webhook.id)
    change(runtime, webhook, enabled=True)
    sizes = []

    @event.listens_for(runtime.database.engine, "after_cursor_execute")
    def note_size(_, cursor, sql, *__):
        if sql.startswith("UPDATE deliveries"):
            sizes.append(cursor.rowcount)

    assert retry_failed_deliveries(runtime, DEFAULT_PROJECT, webhook.id).retried == 2500
    assert sizes == [1000, 1000, 500]
    assert retry_failed_deliveries(runtime, DEFAULT_PROJECT, webhook.id).retried == 0
    assert pending_count(runtime) == 2500


def pending_count(runtime):
    with runtime.database.reading() as connection:
        return read_delivery_statistics(connection).pending


def test_the_pending_count_follows_every_change_and_cascade(runtime, webhook):
    other = runtime.transact(
        endpoints.create_webhook, DEFAULT_PROJECT, NewWebhook(url=URL), None, ALLOWED_NETWORKS
    )
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: record_events(runtime, *[EVENT] * 5), range(12)))
    assert pending_count(runtime) == 120
    change(runtime, other, enabled=False)
    assert pending_count(runtime) == 60
    delivered, refused = lease(runtime, limit=2)
    finish(runtime, delivered, AttemptResult(200))
    finish(runtime, refused, REFUSED)
    assert pending_count(runtime) == 59
    runtime.transact(retry_delivery, DEFAULT_PROJECT, webhook.id, delivered.event_id)
    change(runtime, other, enabled=True)
    assert pending_count(runtime) == 120
    execute(runtime, delete(events).where(events.c.key.in_(select(events.c.key).limit(10))))
    assert pending_count(runtime) == 100
    execute(runtime, delete(webhooks).filter_by(id=other.id))
    assert pending_count(runtime) == 50


def test_a_key_answers_for_the_webhooks_that_it_made_or_redirected(runtime, webhook):
    maker, mover, bystander = (
        runtime.transact(create_key, "default", ["manage"])[0] for _ in "abc"
    )
    made = runtime.transact(
        endpoints.create_webhook, DEFAULT_PROJECT, NewWebhook(url=URL), maker, ALLOWED_NETWORKS
    )
    moved = WebhookChanges(url=f"{URL}/new", enabled=True)
    for key_id in (mover, bystander):
        changed = runtime.transact(
            endpoints.change_webhook, DEFAULT_PROJECT, made.id, moved, key_id, ALLOWED_NETWORKS
        )
    assert (changed.created_by, changed.url_changed_by) == (maker, mover)
    record_events(runtime)
    [in_flight] = [each for each in lease(runtime) if each.webhook_id == made.id]
    with runtime.database.writing() as connection:
        found = [endpoints.webhooks_of_key(connection, key) for key in (maker, mover, bystander)]
    runtime.transact(revoke_key, mover)
    assert found == [[changed], [changed], []]
    finish(runtime, in_flight, AttemptResult(410, "Gone."))
    # The API goes on accepting a revoked key from its cache for a few seconds.
    with pytest.raises(Unauthorized):
        runtime.transact(
            endpoints.change_webhook, DEFAULT_PROJECT, made.id, moved, mover, ALLOWED_NETWORKS
        )
    with pytest.raises(Unauthorized):
        runtime.transact(
            endpoints.create_webhook, DEFAULT_PROJECT, NewWebhook(url=URL), mover, ALLOWED_NETWORKS
        )
    assert [state(runtime, each) for each in (webhook, made)] == [
        (True, None),
        (False, "key_revoked"),
    ]


def test_a_test_event_is_kept_as_long_as_any_other(runtime, webhook):
    record_events(runtime)
    runtime.transact(send_test_event, DEFAULT_PROJECT, webhook.id)
    execute(runtime, update(events).values(created_at=now() - KEPT_FOR))
    recent = runtime.transact(send_test_event, DEFAULT_PROJECT, webhook.id)
    assert runtime.transact_in_steps(delete_some_old_events) == 2
    assert only_delivery(runtime, webhook) == recent
