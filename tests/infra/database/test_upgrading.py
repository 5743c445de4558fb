"""A migration and a running process keep out of each other's way."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from uuid import uuid4

import psycopg
import pytest
from alembic.script import ScriptDirectory

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.clock import now
from camelcards.infra.database.database import Database
from camelcards.infra.database.tables import SCHEMA_REVISION, jobs, workers
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.queue.workers import this_worker
from camelcards_migrations import alembic_config, migrate
from tests.released.test_databases import RELEASES, restore
from tests.support.direct import count, submit_job
from tests.support.in_process import invoke_command
from tests.support.servers import PgBouncer
from tests.support.stack import run_command

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def old_url(database_url):
    restore(RELEASES[0], database_url)
    return database_url


def run_migrate(url, *flags):
    return invoke_command("migrate", *flags, database_url=url)


def pass_the_schema(connection):
    connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")


@on_sqlite
def test_the_code_names_the_last_migration(runtime):
    scripts = ScriptDirectory.from_config(alembic_config(runtime.database))
    assert scripts.get_current_head() == SCHEMA_REVISION


def test_a_process_stops_writing_when_the_schema_passes_it(new_service, database_url, service_log):
    stack = new_service(database_url)
    job = stack.client.submit("AAAAA 1", wait=60)
    with stack.database.changing_schema() as connection:
        pass_the_schema(connection)
    assert stack.http.post("/v1/jobs", content="AAAAA 2").status_code == 503
    assert stack.http.delete(f"/v1/jobs/{job.id}").status_code == 503
    assert stack.http.get("/readyz").status_code == 503
    assert "camelcards_database_writable 0.0" in stack.http.get("/metrics").text
    assert stack.count("jobs") == 1
    assert f"is at 9999, and this process writes only to {SCHEMA_REVISION}" in service_log.text


@pytest.fixture(params=["direct", "pooled"])
def on_either_connection(request, postgres):
    with PgBouncer(postgres) as pooler:
        url = (pooler if request.param == "pooled" else postgres).new_database()
        runtime = Runtime(Settings(database_url=url, broker_url=None))
        with closing(runtime.database):
            migrate(runtime.database)
            yield runtime


def test_no_write_commits_during_a_migration_or_across_one(on_either_connection):
    runtime = on_either_connection
    with runtime.database.changing_schema(), pytest.raises(DatabaseUnavailable) as refusal:
        submit_job(runtime, "AAAAA 1")
    assert "A migration is under way" in refusal.value.reason
    submit_job(runtime, "AAAAA 2")

    def overtaken(transaction):
        transaction.connection.execute(jobs.delete())
        with runtime.database.changing_schema() as connection:
            pass_the_schema(connection)

    with pytest.raises(DatabaseUnavailable):
        runtime.transact(overtaken)
    assert count(runtime, jobs) == 1


@on_postgresql
def test_the_check_of_the_schema_adds_no_round_trip(runtime, tmp_path):
    def round_trips(write):
        with runtime.database.reading() as connection:
            driver = connection.connection.driver_connection.pgconn
        with (tmp_path / "trace").open("w") as trace:
            driver.trace(trace.fileno())
            write()
            driver.untrace()
        return (tmp_path / "trace").read_text().count("ReadyForQuery")

    def unchecked():
        with runtime.database.writing() as connection:
            connection.execute(jobs.delete())

    def checked():
        runtime.transact(lambda transaction: transaction.connection.execute(jobs.delete()))

    assert round_trips(checked) == round_trips(unchecked) > 0


@pytest.mark.parametrize("flags", [[], ["--force"]], ids=["expired", "forced"])
def test_nothing_migrates_while_a_worker_has_a_heartbeat(database_url, flags):
    restore(RELEASES[2], database_url)
    worker = this_worker(embedded=False)
    with closing(Database(Settings(database_url=database_url))) as database:
        with database.writing() as connection:
            heartbeat = worker.model_dump() | {"expires_at": now() + timedelta(minutes=5)}
            connection.execute(workers.insert().values(heartbeat))
        # On SQLite, other commands migrate too.
        for command in (["migrate"], ["key", "list"]) if database.is_sqlite else (["migrate"],):
            done = invoke_command(*command, database_url=database_url)
            assert (done.returncode, f"process {worker.pid} on" in done.stderr) == (1, True)
        assert "is behind" in run_migrate(database_url, "--check").stdout
        if not flags:
            with database.writing() as connection:
                connection.execute(workers.update().values(expires_at=now()))
    assert run_migrate(database_url, *flags).returncode == 0
    # With no work to do, a worker is no obstacle.
    assert run_migrate(database_url).returncode == 0


@on_postgresql
def test_a_role_that_lacks_grants_is_told_which_before_and_after_a_migration(old_url, new_service):
    role = f"role_{uuid4().hex}"
    with psycopg.connect(old_url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role} LOGIN")
        owner.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")
    url = old_url.replace("postgres@", f"{role}@")
    assert "must be owner" in run_migrate(url).stderr
    assert run_migrate(old_url).returncode == 0

    done = invoke_command("status", "--json", database_url=url)
    [problem] = json.loads(done.stdout)["problems"]
    assert "permission denied for table workers" in problem["detail"]
    assert "permission denied" in invoke_command("project", "list", database_url=url).stderr
    assert new_service(url).http.post("/v1/jobs", content="AAAAA 1").status_code == 503


@pytest.mark.slow
def test_several_processes_may_upgrade_at_once(old_url):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: run_command("migrate", database_url=old_url), range(4)))
    assert [run.returncode for run in runs] == [0] * 4, [run.stderr for run in runs]


def test_a_check_creates_nothing(tmp_path):
    done = invoke_command("migrate", "--check", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "it is empty" in done.stdout
