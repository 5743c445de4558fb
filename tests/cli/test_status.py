import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest
from sqlalchemy import Integer, delete, func, select, update

from camelcards.boards.boards import create_board
from camelcards.boards.kind import Entry
from camelcards.boards.player_standings import get_player
from camelcards.infra.database import database
from camelcards.infra.database.tables import boards, entries, metadata, usage
from camelcards.queue.workers import record_heartbeat, this_worker
from camelcards.schemas.boards import NewBoard
from camelcards.service import status as report
from camelcards.service.repair import repair_counts
from tests.released.test_databases import RELEASES, restore
from tests.support.direct import (
    call,
    count,
    issue_input,
    job_ids,
    run_jobs,
    submit_batch,
    submit_job,
)
from tests.support.in_process import invoke_command
from tests.support.processes import eventually, free_port
from tests.support.samples import EXAMPLE

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def status(*flags, **settings):
    done = invoke_command("status", "--json", *flags, **settings)
    found = json.loads(done.stdout)
    assert (done.returncode, found["healthy"]) == ((1, False) if found["problems"] else (0, True))
    return found


def codes(**settings):
    return [problem["code"] for problem in status(**settings)["problems"]]


def gauge(stack, name):
    lines = stack.http.get("/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"camelcards_{name} "))


@pytest.mark.slow
@on_postgresql
def test_lost_workers_and_a_lost_redis_are_told_apart(new_stack, database_url, redis):
    stack = new_stack(database_url, broker_url=redis.url, lease_seconds=3)
    stack.start_api()
    assert (codes(**stack.settings), gauge(stack, "workers")) == (["no_workers"], 0)

    first, second = stack.start_worker(1), stack.start_worker(2)
    # On a busy machine a heartbeat can be late, which takes its worker off the list for a moment.
    eventually(lambda: gauge(stack, "workers") == 2)
    both = {first.family()[0].pid: 1, second.family()[0].pid: 2}
    eventually(
        lambda: {w["pid"]: w["processes"] for w in status(**stack.settings)["workers"]} == both
    )
    eventually(lambda: codes(database_url=database_url) == ["broker_not_set"])
    assert second.stop() == 0
    assert stack.count("workers") == 1

    redis.process.freeze()
    beat = stack.sql("SELECT expires_at FROM workers")[0][0]
    eventually(lambda: stack.count(f"workers WHERE last_heartbeat_at > '{beat}'"))
    eventually(lambda: codes(**stack.settings) == ["broker_unavailable"])
    assert gauge(stack, "broker_up") == 0
    redis.process.resume()

    first.kill()
    eventually(lambda: gauge(stack, "workers") == 0)
    stack.api.kill()
    assert codes(**stack.settings) == ["no_workers"]


@pytest.mark.slow
def test_the_embedded_worker_counts_until_it_stops(new_stack):
    stack = new_stack().start_all()
    done = invoke_command("status", **stack.settings)
    assert (done.returncode, gauge(stack, "workers")) == (0, 1)
    assert "embedded, heartbeat" in done.stdout
    stack.api.stop()
    assert "Start `camelcards serve`" in invoke_command("status", **stack.settings).stdout


def test_a_missing_database_is_not_created(tmp_path):
    assert status("--repair", cwd=tmp_path)["problems"][0]["code"] == "no_database"
    assert list(tmp_path.iterdir()) == []


def test_an_old_schema_is_reported_and_left_as_it_is(database_url):
    restore(RELEASES[1], database_url)
    for _ in range(2):
        found = status("--repair", database_url=database_url)
        assert [problem["code"] for problem in found["problems"]] == ["schema_behind"]


def test_a_newer_schema_is_reported(new_stack):
    stack = new_stack()
    stack.sql("UPDATE alembic_version SET version_num = '9999'")
    assert codes(**stack.settings) == ["schema_newer"]


def test_servers_that_are_gone_are_both_named_without_their_passwords():
    where = f":hunter2@127.0.0.1:{free_port()}"
    urls = {"database_url": f"postgresql://me{where}/cards", "broker_url": f"redis://{where}/0"}
    assert codes(**urls) == ["broker_unavailable", "database_unavailable"]
    done = invoke_command("status", **urls)
    assert "hunter2" not in done.stdout + done.stderr


def test_each_sentinel_that_is_gone_is_named_without_a_password(tmp_path):
    sentinels = [f"127.0.0.1:{free_port()}" for _ in range(3)]
    url = ";".join(f"sentinel://:hunter2@{each}" for each in sentinels)
    url += "?master_name=cards&sentinel_password=hunter3"
    done = invoke_command("status", broker_url=url, cwd=tmp_path)
    assert all(f"connecting to {each}" in done.stderr for each in sentinels)
    assert "hunter" not in done.stdout + done.stderr


@on_postgresql
def test_a_locked_table_and_a_read_only_database_are_named(
    runtime, database_url, postgres, monkeypatch
):
    monkeypatch.setattr(report, "_LOCK_MILLISECONDS", 10)
    with runtime.database.writing() as connection:
        connection.exec_driver_sql("LOCK TABLE jobs")
        assert "stays locked" in invoke_command("status", database_url=database_url).stdout
    name = database_url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    [problem] = status(database_url=database_url)["problems"]
    assert "read-only" in problem["detail"]


def test_a_full_disk_is_not_taken_for_lost_workers(new_stack, monkeypatch):
    monkeypatch.setattr(database, "_MIN_FREE_MEGABYTES", 2**40)
    assert codes(**new_stack().settings) == ["disk_full"]


def test_postgresql_may_show_a_full_disk_by_refusing_connections(monkeypatch):
    def refuse(**_):
        raise psycopg.OperationalError("connection failed: FATAL:  could not write init file")

    monkeypatch.setattr(psycopg.Connection, "connect", refuse)
    assert codes(database_url=f"postgresql://me@127.0.0.1:{free_port()}/cards") == ["disk_full"]


@on_postgresql
def test_on_postgresql_the_check_for_room_really_writes_to_the_disk(runtime, database_url):
    limited = f"{database_url}?options=-ctemp_file_limit%3D3MB"
    [problem] = status(database_url=limited)["problems"]
    assert "temporary file size exceeds" in problem["detail"]


def test_a_project_floods_by_its_share_or_at_its_limit(runtime, database_url, monkeypatch):
    submit_batch(runtime, ["AAAAA 1"] * 5)
    assert codes(database_url=database_url) == ["no_workers"]
    assert codes(database_url=database_url, max_backlog=5) == ["no_workers", "project_flooding"]
    monkeypatch.setattr(report, "_FLOOD_JOBS", 4)
    printed = invoke_command("status", database_url=database_url).stdout
    assert "The project default has 5 of the 5 queued jobs" in printed


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_causes_are_listed_before_the_backlog_that_they_leave(runtime, database_url):
    submit_job(runtime, EXAMPLE)
    gone = f"redis://127.0.0.1:{free_port()}/0"
    found = codes(database_url=database_url, broker_url=gone, max_backlog=1)
    assert found == ["broker_unavailable", "no_workers", "project_flooding"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_long_wait_is_reported_when_nothing_else_explains_it(runtime, database_url, monkeypatch):
    runtime.transact(record_heartbeat, this_worker(embedded=True), 600)
    submit_job(runtime, EXAMPLE)
    assert codes(database_url=database_url) == []
    monkeypatch.setattr(report, "_LONG_WAIT_SECONDS", 0)
    assert codes(database_url=database_url) == ["jobs_waiting"]


def test_a_dead_receiver_is_named_without_its_path(new_service, database_url, monkeypatch):
    monkeypatch.setattr(report, "_FAILING_FOR", timedelta(0))
    stack = new_service(database_url, webhook_allowed_networks="127.0.0.1")
    webhook = stack.client.create_webhook(f"http://me:[hunter2@127.0.0.1:{free_port()}/hunter2")
    stack.client.submit(EXAMPLE)
    eventually(lambda: "webhook_failing" in codes(**stack.settings))
    found = status(**stack.settings)
    [failing] = found["webhooks"]["failing"]
    assert (failing["id"], failing["project"]) == (str(webhook.id), "default")
    assert failing["last_error"]
    assert "hunter2" not in json.dumps(found)
    stack.client.update_webhook(webhook.id, enabled=False)
    assert "webhook_failing" not in codes(**stack.settings)


def test_a_receiver_that_died_before_an_upgrade_is_named_before_its_next_retry(
    database_url, monkeypatch
):
    monkeypatch.setattr(report, "_FAILING_FOR", timedelta(0))
    restore(RELEASES[1], database_url)
    assert invoke_command("migrate", database_url=database_url).returncode == 0
    assert "webhook_failing" in codes(database_url=database_url)


# Any other table is derived. So a new one fails the test below until it is listed or repaired.
SOURCES = """
    announcements api_keys batches boards claims counters deliveries entries events failing_duties
    hand_chunks hands idempotency_keys inputs job_metadata jobs profiles project_clocks projects
    audit_lines racers sessions webhooks workers"""
DERIVED = [table for name, table in metadata.tables.items() if name not in SOURCES.split()]


def numbers_of(table):
    """Return the columns that hold a count or a result, and are no key."""
    numbers = [each for each in table.c if isinstance(each.type, Integer) and not each.primary_key]
    return [each for each in numbers if not each.name.endswith("_key")]


def derived_state(runtime):
    queries = {table.name: select(table).order_by(*table.primary_key) for table in DERIVED}
    queries["usage"] = select(*map(func.sum, numbers_of(usage)))  # Its rows are random shards.
    queries["boards"] = select(boards.c.slug, boards.c.player_count).order_by(boards.c.key)
    with runtime.database.reading() as connection:
        return {name: connection.execute(query).all() for name, query in queries.items()}


def enter_players(runtime):
    call(runtime, create_board, NewBoard(slug="daily", kind="winnings", reset="daily", keep="sum"))
    for bid, player in enumerate(("red", "red", "blue", "green"), 1):
        submit_job(runtime, f"AAAAA {bid}", entry=Entry("winnings", "daily", player))
    run_jobs(runtime, job_ids(runtime))


@pytest.mark.parametrize("damage", ["wrong", "missing"])
def test_a_repair_restores_every_count(runtime, database_url, damage):
    enter_players(runtime)
    call(runtime, create_board, NewBoard(slug="race", kind="race"))
    issue_input(runtime, "race", "red")
    submit_batch(runtime, [EXAMPLE, "oops"])
    run_jobs(runtime, job_ids(runtime))
    right = derived_state(runtime)
    assert "Corrected" not in invoke_command("status", "--repair", database_url=database_url).stderr

    with runtime.database.writing() as connection:
        connection.execute(update(boards).values(player_count=5))
        for table in DERIVED:
            wrong = update(table).values({each: each + 7 for each in numbers_of(table)})
            connection.execute(wrong if damage == "wrong" else delete(table))
    assert [name for name, rows in derived_state(runtime).items() if rows == right[name]] == []
    done = invoke_command("status", "--repair", database_url=database_url)
    assert "Corrected board daily: players -2" in done.stderr
    assert derived_state(runtime) == right


def test_a_repair_mends_the_ranks_after_jobs_were_deleted_by_hand(runtime, monkeypatch):
    monkeypatch.setattr("camelcards.boards.ranks.BUCKET_ROWS", 1)
    enter_players(runtime)
    with runtime.database.reading() as connection:
        if runtime.database.is_sqlite:
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")  # As in its shell.
        connection.exec_driver_sql("DELETE FROM jobs WHERE part1 IN (2, 4)")
        connection.commit()
        connection.invalidate()
    repair_counts(runtime)
    ranked = [call(runtime, get_player, name, 1).standings for name in ("blue", "red", "green")]
    assert [[(row.rank, row.score) for row in rows] for rows in ranked] == [[(1, 3)], [(2, 1)], []]
    assert count(runtime, entries) == 2


def test_repairs_beside_each_other_and_beside_work_leave_the_counts_right(runtime, database_url):
    submit_job(runtime, EXAMPLE)
    with runtime.database.writing() as connection:
        connection.exec_driver_sql("UPDATE usage SET unfinished = -1")
    assert "counts_wrong" in codes(database_url=database_url)

    def work():
        for _ in range(15):
            submit_job(runtime, EXAMPLE)
            run_jobs(runtime, job_ids(runtime)[-1:])

    with ThreadPoolExecutor() as pool:
        working, corrections = pool.submit(work), []
        while not (corrections and working.done()):
            corrections += pool.map(repair_counts, [runtime] * 3)
        working.result()
    assert [line for lines in corrections for line in lines] == ["project default: unfinished +2"]
    assert "counts_wrong" not in codes(database_url=database_url)
