"""`camelcards copy`. tests/released/test_databases.py also runs it on each release's database."""

import shutil
import signal
import sqlite3
from contextlib import closing
from uuid import uuid4

import psycopg
import pytest
from sqlalchemy import Column, Integer, Table, Text, select

from camelcards.infra.database import table_copy
from camelcards.infra.database.database import Database
from camelcards.infra.database.tables import hand_chunks, metadata
from camelcards.infra.settings import Settings
from camelcards_migrations import copying, migrate
from tests.support.in_process import invoke_command
from tests.support.processes import free_port
from tests.support.samples import ROOT
from tests.support.stack import new_sqlite_database

SAMPLE = ROOT / "tests" / "released" / "1.2.0" / "sqlite.db"
MANY_SESSIONS = """
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000)
INSERT INTO sessions (token_hash, key_hash, expires_at) SELECT n, n, '2030-01-01' FROM numbers
"""


def opened(url):
    return closing(Database(Settings(database_url=url)))


@pytest.fixture(scope="module")
def migrated_sample(tmp_path_factory):
    file = shutil.copy(SAMPLE, tmp_path_factory.mktemp("sample"))
    with opened(f"sqlite:///{file}") as database:
        migrate(database)
    return file


@pytest.fixture
def source(migrated_sample, tmp_path):
    return shutil.copy(migrated_sample, tmp_path / "camelcards.db")


@pytest.fixture
def target(postgres):
    return postgres.new_migrated_database()


def copy(source, target):
    return invoke_command("copy", "--to", target, database_url=f"sqlite:///{source}")


def change(source, script):
    with closing(sqlite3.connect(source)) as connection:
        connection.executescript(script)


def sql(url, statement):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(statement)
        return cursor.description and cursor.fetchall()


def relations(url):
    return sql(url, "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace")


def all_rows(url):
    with opened(url) as database, database.reading() as connection:
        return {
            table.name: sorted(map(repr, connection.execute(select(table))))
            for table in metadata.sorted_tables
            if table is not hand_chunks
        }


def test_a_plain_role_copies_every_row_and_leaves_the_source_alone(source, postgres, monkeypatch):
    monkeypatch.setattr(table_copy, "_BYTES_IN_A_GROUP", 5000)
    monkeypatch.setattr(table_copy, "_HANDS_IN_A_GROUP", 6)
    change(source, r"UPDATE jobs SET name = '\N' || char(9, 10, 13) || '\.'; VACUUM")
    role, before = f"role_{uuid4().hex}", source.read_bytes()
    postgres.execute(f"CREATE ROLE {role} LOGIN")
    target = postgres.new_database(f"OWNER {role}").replace("postgres@", f"{role}:secret@")

    done = copy(source, target)

    assert done.returncode == 0, done.stderr
    assert source.read_bytes() == before
    rows = all_rows(target)
    assert rows == all_rows(f"sqlite:///{source}")
    assert f"Copied {len(rows['jobs'])} jobs, {len(rows['hands']):,} hands" in done.stdout
    assert f"of {len(rows['hands']):,} rows of hands" in done.stderr
    assert "secret" not in done.stdout + done.stderr


def test_the_key_of_a_deleted_project_is_not_given_out_again(source, target):
    change(source, "INSERT INTO projects (key, name) VALUES (70, 'x'); DELETE FROM projects")
    change(source, "DELETE FROM api_keys; DELETE FROM project_clocks")
    assert copy(source, target).returncode == 0
    assert sql(target, "INSERT INTO projects (name) VALUES ('new') RETURNING key") == [(71,)]


def test_a_table_of_a_later_release_is_copied(source, target):
    later = Table("later", metadata, Column("key", Integer, primary_key=True), Column("note", Text))
    try:
        for url in (f"sqlite:///{source}", target):
            with opened(url) as database, database.writing() as connection:
                later.create(connection)
        change(source, "INSERT INTO later VALUES (7, 'old')")
        assert copy(source, target).returncode == 0
    finally:
        metadata.remove(later)
    sql(target, "INSERT INTO later (note) VALUES ('new')")
    assert sql(target, "SELECT * FROM later ORDER BY key") == [(7, "old"), (8, "new")]


def test_the_servers_limit_on_idling_does_not_end_a_copy(source, target, monkeypatch):
    def note_the_limit(source, connection):
        limits.append(connection.exec_driver_sql(f"SHOW {limit}").scalar())
        return table_copy.copy_tables(source, connection)

    limit, limits = "idle_in_transaction_session_timeout", []
    [(name,)] = sql(target, "SELECT current_database()")
    sql(target, f"ALTER DATABASE {name} SET {limit} = '1min'")
    monkeypatch.setattr(copying, "copy_tables", note_the_limit)
    assert copy(source, target).returncode == 0
    assert limits == ["0"]


def test_a_copy_that_differs_is_not_committed(source, target, monkeypatch):
    def insert_wrong_bids(connection, found):
        insert(connection, {key: each._replace(bid=each.bid + 1) for key, each in found.items()})

    insert, before = table_copy.insert_hands, all_rows(target)
    monkeypatch.setattr(table_copy, "insert_hands", insert_wrong_bids)
    done = copy(source, target)
    assert done.returncode == 1
    assert "hands differs" in done.stderr
    assert all_rows(target) == before


def test_a_row_that_postgresql_refuses_is_explained_and_not_quoted(source, target):
    change(source, f"UPDATE webhooks SET secret = '{'whsec_' * 20}'")
    done = copy(source, target)
    assert done.returncode == 1
    assert "too long" in done.stderr
    assert "whsec_" not in done.stderr


def test_a_second_copy_is_refused(source, target):
    assert copy(source, target).returncode == 0
    before, done = all_rows(target), copy(source, target)
    assert done.returncode == 1
    assert "is not empty" in done.stderr
    assert all_rows(target) == before


def test_another_programs_database_is_refused(source, postgres):
    sql(target := postgres.new_database(), "CREATE TABLE orders AS SELECT 1 AS id")
    assert "it has data in orders." in copy(source, target).stderr
    assert relations(target) == [("orders",)]


@pytest.mark.slow
def test_a_source_is_refused_while_it_is_served_and_taken_once_that_is_killed(new_stack, target):
    stack = new_stack().start_all()
    job = stack.client.submit("32T3K 765", wait=60)
    stack.database.close()
    done = copy(stack.database.location, target)
    assert done.returncode == 1
    assert "is in use. Stop the service" in done.stderr
    stack.api.kill()
    assert copy(stack.database.location, target).returncode == 0
    assert sql(target, "SELECT id FROM jobs") == [(job.id,)]


def test_nothing_can_write_to_the_source_during_the_copy(source, target, monkeypatch):
    def write(*_):
        with closing(sqlite3.connect(source, timeout=0)) as connection:
            connection.execute("DELETE FROM events")

    monkeypatch.setattr(copying, "copy_tables", write)
    assert "database is locked" in copy(source, target).stderr


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=lambda how: how.name)
def test_a_killed_copy_leaves_the_target_empty_and_can_run_again(new_stack, source, postgres, how):
    target = postgres.new_database()
    # The many rows keep the copy busy after it has reported an earlier table.
    change(source, MANY_SESSIONS)
    process = new_stack().start("copy", "--to", target, database_url=f"sqlite:///{source}")
    process.wait_for_log("rows of projects")
    assert process.stop(how) != 0
    assert "Traceback" not in process.log
    assert relations(target) == []
    change(source, "DELETE FROM sessions")
    assert copy(source, target).returncode == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "no camelcards database"), ("", "no camelcards database"), ("x" * 999, "not a data")],
    ids=["missing", "empty", "text"],
)
def test_a_file_that_is_no_source_is_named(tmp_path, target, content, message):
    if content is not None:
        (tmp_path / "typo.db").write_text(content)
    done = copy(tmp_path / "typo.db", target)
    assert done.returncode == 1
    assert message in done.stderr
    assert "typo.db" in done.stderr
    assert len(list(tmp_path.iterdir())) == (content is not None)


def test_a_source_of_a_newer_release_is_refused(source, target):
    change(source, "UPDATE alembic_version SET version_num = '9999'")
    assert "newer camelcards" in copy(source, target).stderr


def test_slips_in_the_urls_are_explained_without_the_password(tmp_path):
    sqlite, gone = new_sqlite_database(tmp_path), f"postgresql://a:secret@127.0.0.1:{free_port()}/b"
    for source, target, status, message in [
        (sqlite, "mysql://a:secret@127.0.0.1/b", 2, "--to: should be postgresql://"),
        (sqlite, sqlite, 2, "--to: should be postgresql://"),
        (gone, gone, 2, "should name the SQLite database"),
        (sqlite, gone, 1, "(--to): connection failed"),
    ]:
        done = invoke_command("copy", "--to", target, database_url=source)
        assert done.returncode == status
        assert message in done.stderr
        assert "secret" not in done.stderr
