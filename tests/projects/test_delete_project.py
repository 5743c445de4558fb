from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from sqlalchemy import select, text

from camelcards.boards.boards import board_with_code, create_board
from camelcards.boards.kind import Entry
from camelcards.boards.profile_updates import change_profile
from camelcards.boards.races.judging import ReceivedClaim, judge_claims
from camelcards.boards.races.roster import token_owners
from camelcards.errors import Gone, Unauthorized, unwrap
from camelcards.events.feed import read_feed
from camelcards.infra.database.tables import jobs, metadata
from camelcards.projects import DEFAULT_PROJECT
from camelcards.projects.idempotency import IdempotencyKey
from camelcards.projects.keys import any_key_was_created, create_key, find_caller, hash_secret
from camelcards.projects.sessions import start_session
from camelcards.queue.finish import Outcome
from camelcards.schemas.boards import Claim, NewBoard
from camelcards.schemas.jobs import Batch, Job
from camelcards.schemas.profiles import ProfileChanges
from camelcards.schemas.webhooks import NewWebhook
from camelcards.service import delete_project as deletion
from camelcards.service.enrol import enrol
from camelcards.service.projects import find_project, get_project
from camelcards.service.score import JobResult, LeaseLost, save_results
from camelcards.service.submit import Input, Submission, _SubmissionWriter, accept
from camelcards.webhooks.endpoints import create_webhook
from tests.support.direct import call, count, job_ids, lease, run_jobs, submit_job
from tests.support.processes import eventually

SENT = Input(b"AAAAA 1", metadata={"a": "b"})
HOOK = NewWebhook(url="https://receiver.invalid/")


@pytest.fixture(autouse=True)
def no_key_cache(monkeypatch):
    monkeypatch.setattr(deletion, "KEY_CACHE_SECONDS", 0)


def contents(runtime):
    with runtime.database.reading() as connection:
        return {
            name: sorted(map(repr, connection.execute(select(table))))
            for name, table in metadata.tables.items()
            if name not in ("counters", "workers", "failing_duties", "audit_lines")
            and not (name == "hand_chunks" and runtime.database.is_sqlite)
        }


def new_project(runtime, name):
    _, secret = runtime.transact(create_key, name, ["manage"])
    with runtime.database.reading() as connection:
        return find_project(connection, name), hash_secret(secret)


def fill(runtime, name):
    """Give a project rows in every table. Returns it, and a check of each way into it."""
    project, key_hash = new_project(runtime, name)
    runtime.transact(start_session, key_hash, None)
    runtime.transact(create_webhook, project, HOOK, None, ())
    runtime.transact(create_board, project, NewBoard(slug=name, kind="winnings", reset="daily"))
    race = NewBoard(slug=f"{name}-race", kind="race", joining=True)
    code = runtime.transact(create_board, project, race).join_code
    runtime.transact(change_profile, project, "Bo", ProfileChanges(display_name="Bob"))
    earlier = set(job_ids(runtime))
    [racer] = enrol(runtime, project, race.slug, ["Ann"])
    claim = ReceivedClaim(project, race.slug, Claim(player="Ann", part=1, answer=1))
    unwrap(*runtime.transact(judge_claims, [claim]))
    entry = Submission(project, Job, [SENT], Entry("winnings", name, "Bo"), IdempotencyKey(name))
    for outcome in accept(runtime, [entry, Submission(project, Batch, [SENT] * 120)]):
        unwrap(outcome)
    run_jobs(runtime, [id for id in job_ids(runtime) if id not in earlier])

    def ways_in():
        with runtime.database.reading() as connection:
            found = [find_caller(connection, key_hash), board_with_code(connection, code)]
        return list(map(bool, found + token_owners(runtime, [racer.token])))

    return project, ways_in


def delete(runtime, project):
    list(deletion.delete_project(runtime, project))


def test_every_table_is_as_before_even_if_the_first_try_is_cut_short(runtime):
    _, ways_into_other = fill(runtime, "other")
    before = contents(runtime)
    shop, ways_in = fill(runtime, "shop")
    assert [name for name, rows in contents(runtime).items() if rows == before[name]] == []
    assert all(ways_in())

    assert list(islice(deletion.delete_project(runtime, shop), 1)) == [("jobs", 100)]
    assert not any(ways_in())
    assert get_project(runtime, shop).usage.jobs == 22
    delete(runtime, shop)
    assert contents(runtime) == before
    assert all(ways_into_other())


def test_default_is_emptied_and_its_old_cursors_expire(runtime):
    fill(runtime, "default")
    cursor = call(runtime, read_feed, None, (), 1).next_cursor
    delete(runtime, DEFAULT_PROJECT)
    left = {name for name, rows in contents(runtime).items() if rows}
    assert left == {"projects", "project_clocks", "api_keys"}
    with pytest.raises(Gone):
        call(runtime, read_feed, cursor, (), 1)
    cursor = call(runtime, read_feed, None, (), 1).next_cursor
    run_jobs(runtime, [submit_job(runtime, "AAAAA 1").id])
    assert len(call(runtime, read_feed, cursor, (), 9).items) == 1


def test_keys_are_still_needed_and_late_requests_reach_no_other_project(runtime):
    shop, _ = new_project(runtime, "shop")
    delete(runtime, shop)
    with runtime.database.reading() as connection:
        assert any_key_was_created(connection)
    assert new_project(runtime, "shop")[0] != shop
    for late in (
        lambda: unwrap(*accept(runtime, [Submission(shop, Job, [SENT])])),
        lambda: runtime.transact(create_board, shop, NewBoard(slug="late", kind="race")),
        lambda: runtime.transact(create_webhook, shop, HOOK, None, ()),
        lambda: get_project(runtime, shop),
    ):
        with pytest.raises(Unauthorized):
            late()
    with runtime.database.reading() as connection, pytest.raises(Unauthorized):
        read_feed(connection, shop, None, (), 1)


def test_a_running_jobs_results_are_dropped(runtime):
    shop, _ = new_project(runtime, "shop")
    accept(runtime, [Submission(shop, Job, [SENT])])
    held = lease(runtime, job_ids(runtime))
    delete(runtime, shop)
    results = dict.fromkeys(held.jobs, JobResult(Outcome("succeeded", 1, 1, 1)))
    with pytest.raises(LeaseLost):
        runtime.transact(save_results, held, results)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_submission_that_commits_during_the_last_step_is_deleted_too(runtime):
    shop, _ = new_project(runtime, "shop")
    submission = Submission(shop, Job, [SENT])

    def someone_waits():
        with runtime.database.reading() as connection:
            return connection.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    def submit_slowly(transaction):
        writer = _SubmissionWriter(transaction, [submission], 10)
        deleting = pool.submit(delete, runtime, shop)
        eventually(someone_waits)
        writer.admit(submission)
        writer.store()
        return deleting

    with ThreadPoolExecutor() as pool:
        runtime.transact(submit_slowly).result()
    assert count(runtime, jobs) == 0
