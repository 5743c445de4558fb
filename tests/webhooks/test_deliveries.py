"""A delivery's life, step by step on each database. Nothing is sent."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

import pytest
from sqlalchemy import delete, event, update

from camelcards.clock import now
from camelcards.errors import NotFound
from camelcards.events.record import NewEvent, record
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.schemas.events import ClaimJudged
from camelcards.schemas.webhooks import NewWebhook, WebhookChanges
from camelcards.settings import Settings
from camelcards.storage.tables import deliveries, events, webhooks
from camelcards.webhooks import endpoints
from camelcards.webhooks.attempts import Reply, settle, take_due, webhooks_due
from camelcards.webhooks.deliveries import list_deliveries, retry_delivery
from tests.support.direct import call, count
from tests.support.receiver import LOOPBACK

URL = "http://127.0.0.1/hook"
CLAIM = ClaimJudged(board="race", player="ada", part=1, correct=True, stars=1)
NEWS = NewEvent(DEFAULT_PROJECT.key, "claim.judged", CLAIM, "ada")
OTHER_PROJECT = Project(2, may_manage=True)
REFUSED = Reply(500, "The receiver answered 500.")


@pytest.fixture
def webhook(runtime):
    runtime.settings = Settings(webhook_allowed_networks=LOOPBACK)
    return endpoints.create_webhook(runtime, DEFAULT_PROJECT, NewWebhook(url=URL))


def happen(runtime, *news):
    with runtime.transaction() as transaction:
        record(transaction, news or [NEWS])


def take(runtime, most=10, seconds=60):
    with runtime.database.writing() as connection:
        due = webhooks_due(connection)
        return [each for key in due for each in take_due(connection, key, most, seconds)]


def end(runtime, attempt, reply):
    with runtime.database.writing() as connection:
        settle(connection, [(attempt, reply)])


def execute(runtime, statement):
    with runtime.database.writing() as connection:
        connection.execute(statement)


def only_delivery(runtime, webhook):
    [delivery] = call(runtime, list_deliveries, webhook.id, None, 10, None).items
    return delivery


def change(runtime, webhook, **changes):
    return endpoints.change_webhook(runtime, DEFAULT_PROJECT, webhook.id, WebhookChanges(**changes))


def test_a_delivery_is_planned_and_deleted_with_its_event(runtime, webhook):
    with runtime.transaction() as transaction:
        record(transaction, [NEWS])
        transaction.connection.rollback()
    assert count(runtime, deliveries) == 0
    happen(runtime)
    assert count(runtime, deliveries) == 1
    execute(runtime, delete(events))
    assert count(runtime, deliveries) == 0


def test_a_project_with_no_webhook_pays_one_statement(runtime):
    statements = []
    event.listen(
        runtime.database.engine, "before_cursor_execute", lambda *a: statements.append(a[2])
    )
    happen(runtime, *[NEWS] * 25)
    assert len([sql for sql in statements if "webhooks" in sql or "deliveries" in sql]) == 1


def test_a_webhook_is_owed_nothing_of_another_projects(runtime, webhook):
    happen(runtime, NEWS, NEWS._replace(project_key=OTHER_PROJECT.key))
    event_id = only_delivery(runtime, webhook).event_id
    with pytest.raises(NotFound):
        retry_delivery(runtime, OTHER_PROJECT, webhook.id, event_id)


def test_retries_begin_within_ten_seconds_back_off_and_end_after_about_a_day(runtime, webhook):
    happen(runtime)
    pauses = []
    while attempts := take(runtime):
        before = now()
        end(runtime, *attempts, REFUSED)
        if due_at := only_delivery(runtime, webhook).next_attempt_at:
            pauses.append(due_at - before)
            execute(runtime, update(deliveries).values(due_at=now()))
    delivery = only_delivery(runtime, webhook)
    assert (delivery.status, delivery.attempts, delivery.last_status) == ("failed", 18, 500)
    assert timedelta(seconds=3) < pauses[0] < timedelta(seconds=9)
    assert all(earlier < later for earlier, later in pairwise(pauses[:12]))
    assert timedelta(hours=19) < sum(pauses, timedelta()) < timedelta(hours=30)
    assert max(pauses[-5:]) - min(pauses[-5:]) > timedelta(seconds=10)

    retry_delivery(runtime, DEFAULT_PROJECT, webhook.id, delivery.event_id)
    end(runtime, *take(runtime), REFUSED)
    assert only_delivery(runtime, webhook).next_attempt_at < now() + timedelta(seconds=9)


def test_couriers_never_hold_the_same_delivery_or_more_than_they_ask_for(runtime, webhook):
    happen(runtime, *[NEWS] * 100)
    with ThreadPoolExecutor(8) as pool:
        hauls = list(pool.map(lambda _: take(runtime, most=10), range(8)))
    assert [len(haul) for haul in hauls] == [10] * 8
    assert len({attempt.key for haul in hauls for attempt in haul}) == 80


def test_a_reply_after_the_lease_was_lost_changes_nothing(runtime, webhook):
    happen(runtime)
    [stale], [fresh] = take(runtime, seconds=0), take(runtime)
    end(runtime, fresh, Reply(200))
    end(runtime, stale, REFUSED)
    delivery = only_delivery(runtime, webhook)
    assert (delivery.status, delivery.attempts) == ("delivered", 1)


def test_a_410_from_a_former_url_neither_disables_the_new_one_nor_drops_the_event(runtime, webhook):
    happen(runtime)
    [attempt] = take(runtime)
    change(runtime, webhook, url=f"{URL}/new")
    end(runtime, attempt, Reply(410, "Gone."))
    assert call(runtime, endpoints.get_webhook, webhook.id).enabled
    assert only_delivery(runtime, webhook).status == "pending"


def test_pending_deliveries_wait_while_a_webhook_is_disabled(runtime, webhook):
    happen(runtime)
    change(runtime, webhook, enabled=False)
    assert take(runtime) == []
    change(runtime, webhook, enabled=True, url=f"{URL}/new")
    assert [attempt.url for attempt in take(runtime)] == [f"{URL}/new"]


def test_deleting_a_webhook_fails_no_event(runtime, webhook):
    happen(runtime, *[NEWS] * 1500)
    with ThreadPoolExecutor(5) as pool:
        writers = [pool.submit(happen, runtime) for _ in range(20)]
        deletion = pool.submit(endpoints.delete_webhook, runtime, DEFAULT_PROJECT, webhook.id)
        writers += [pool.submit(happen, runtime) for _ in range(80)]
    assert not any(each.exception() for each in (deletion, *writers))
    assert [count(runtime, table) for table in (events, deliveries, webhooks)] == [1600, 0, 0]
