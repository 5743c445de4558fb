"""A migration and a running process keep out of each other's way."""

import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from uuid import uuid4

import psycopg
import pytest
from alembic.script import ScriptDirectory

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.database.tables import SCHEMA_REVISION, jobs
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards_migrations import alembic_config, migrate, other_connections
from tests.released.test_databases import RELEASES, restore
from tests.support.direct import count, submit_job
from tests.support.in_process import invoke_command
from tests.support.processes import eventually
from tests.support.servers import PgBouncer
from tests.support.stack import run_command

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def old_url(database_url, monkeypatch):
    monkeypatch.setattr(other_connections, "_LONGEST_PAUSE_SECONDS", 0)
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


@on_postgresql
@pytest.mark.parametrize(
    ("statements", "refused"),
    [
        (["BEGIN", "SELECT count(*) FROM jobs", "SELECT 1"], True),
        (["SELECT count(*) FROM jobs"], True),
        (["BEGIN", "SELECT count(*) FROM jobs", "COMMIT"], True),
        (["SELECT sessions FROM pg_stat_database"], False),
    ],
    ids=["holding", "just_read", "between_transactions", "unrelated"],
)
def test_migrate_names_a_session_that_uses_the_tables(old_url, statements, refused):
    with psycopg.connect(old_url, autocommit=True, application_name="reports") as other:
        for statement in statements:
            other.execute(statement)
        done = run_migrate(old_url)
        named = f"process {other.info.backend_pid}, user postgres, from 127.0.0.1, reports"
        assert (done.returncode, named in done.stderr) == (int(refused), refused)
        assert run_migrate(old_url, "--check").returncode == int(refused)


@on_postgresql
def test_a_session_that_has_long_been_idle_is_no_obstacle(old_url, monkeypatch):
    monkeypatch.setattr(other_connections, "RECENT_SECONDS", 0)
    with psycopg.connect(old_url, autocommit=True) as other:
        other.execute("SELECT count(*) FROM jobs")
        assert run_migrate(old_url).returncode == 0


@on_postgresql
def test_a_hidden_session_counts_if_its_role_may_write(old_url):
    migrator, writer, reader = (f"role_{uuid4().hex}" for _ in range(3))
    with psycopg.connect(old_url, autocommit=True) as owner:
        for role, rights in ((migrator, "ALL"), (writer, "ALL"), (reader, "SELECT")):
            owner.execute(f"CREATE ROLE {role} LOGIN")
            owner.execute(f"GRANT {rights} ON ALL TABLES IN SCHEMA public TO {role}")
    urls = [old_url.replace("postgres@", f"{role}@") for role in (migrator, writer, reader)]
    with psycopg.connect(urls[1]), psycopg.connect(urls[2]):
        refusal = run_migrate(urls[0]).stderr
    assert (writer in refusal, reader in refusal) == (True, False)


@on_postgresql
def test_a_role_that_lacks_grants_is_told_which_before_and_after_a_migration(old_url, new_service):
    role = f"role_{uuid4().hex}"
    with psycopg.connect(old_url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role} LOGIN")
        owner.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")
    url = old_url.replace("postgres@", f"{role}@")
    assert "must be owner" in run_migrate(url).stderr
    assert run_migrate(old_url, "--force").returncode == 0

    done = invoke_command("status", "--json", database_url=url)
    [problem] = json.loads(done.stdout)["problems"]
    assert "permission denied for table workers" in problem["detail"]
    assert "permission denied" in invoke_command("project", "list", database_url=url).stderr
    assert new_service(url).http.post("/v1/jobs", content="AAAAA 1").status_code == 503


@on_postgresql
def test_behind_a_pooler_migrate_tells_its_own_sessions_from_others(old_url, postgres, monkeypatch):
    with PgBouncer(postgres) as pooler:
        url = old_url.replace(f":{postgres.port}/", f":{pooler.port}/")
        with psycopg.connect(url) as first, psycopg.connect(url) as second:
            for other in (first, second):
                other.execute("SELECT count(*) FROM jobs")
            assert run_migrate(url).stderr.count("user postgres") == 2
        # The pooler's sessions stay, and `migrate` takes turns on them.
        monkeypatch.setattr(other_connections, "RECENT_SECONDS", 1)
        eventually(lambda: run_migrate(f"{url}?application_name=mine").returncode == 0)


@on_sqlite
@pytest.mark.parametrize("command", [["migrate"], ["serve", "--port", 0], ["key", "list"]])
def test_nothing_migrates_a_file_that_another_process_has_open(old_url, command):
    program = "import sqlite3, sys; held = sqlite3.connect(sys.argv[1]); print(flush=True); input()"
    arguments = [sys.executable, "-c", program, old_url.removeprefix("sqlite:///")]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        done = invoke_command(*command, database_url=old_url)
        other.communicate(b"\n")
    assert done.returncode == 1
    assert f"process {other.pid}, python" in done.stderr
    assert "is behind" in run_migrate(old_url, "--check").stdout


@on_sqlite
def test_a_connection_that_has_no_visible_process_shows_by_its_lock(old_url):
    with closing(sqlite3.connect(old_url.removeprefix("sqlite:///"))) as other:
        other.executescript("PRAGMA journal_mode = WAL; SELECT count(*) FROM jobs")
        assert "a process that has the file open" in run_migrate(old_url).stderr
        assert run_migrate(old_url, "--force").returncode == 0
        # With no work to do, others are no obstacle.
        assert run_migrate(old_url).returncode == run_migrate(old_url, "--check").returncode == 0


@pytest.mark.slow
def test_several_processes_may_upgrade_at_once(old_url):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: run_command("migrate", database_url=old_url), range(4)))
    assert [run.returncode for run in runs] == [0] * 4, [run.stderr for run in runs]


def test_a_check_creates_nothing(tmp_path):
    done = invoke_command("migrate", "--check", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "it is empty" in done.stdout
