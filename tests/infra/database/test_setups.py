"""Databases that are set up in other ways than ours."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy.exc import DBAPIError

import camelcards_migrations
from camelcards.infra.database.database import Database
from camelcards.infra.database.postgresql import _IDLE_LIMIT_SECONDS
from camelcards.infra.settings import Settings
from tests.support.faults import healthy_inputs
from tests.support.processes import free_port
from tests.support.servers import PgBouncer
from tests.support.stack import run_command

IDLE_LIMIT = "SHOW idle_in_transaction_session_timeout"


def opened(url):
    return closing(Database(Settings(database_url=url)))


def score_many_at_once(stack):
    with ThreadPoolExecutor(8) as pool:
        ids = pool.map(
            lambda content: stack.client.submit(content).id, inputs := healthy_inputs(40)
        )
        stack.assert_all_scored(dict(zip(ids, inputs, strict=True)))
    for process in (stack.api, stack.worker):
        assert "Traceback" not in process.log
        assert "is unavailable" not in process.log


def test_jobs_are_scored_through_pgbouncer_in_transaction_mode(new_stack, postgres, redis):
    with PgBouncer(postgres) as pooler:
        score_many_at_once(new_stack(pooler.new_database(), broker_url=redis.url).start_all())


def test_behind_a_pooler_a_write_has_its_idle_limit_and_leaves_none_in_the_session(
    postgres, monkeypatch
):
    # The import came before the fixture that lengthens the limit for all other tests.
    monkeypatch.setattr(
        "camelcards.infra.database.postgresql._IDLE_LIMIT_SECONDS", _IDLE_LIMIT_SECONDS
    )
    with PgBouncer(postgres) as pooler, opened(pooler.new_database()) as database:
        with database.writing() as connection:
            assert connection.exec_driver_sql(IDLE_LIMIT).scalar() == "4s"
        with database.reading() as connection:
            assert connection.exec_driver_sql(IDLE_LIMIT).scalar() == "0"


def test_a_direct_connection_keeps_its_prepared_statements(postgres):
    with opened(postgres.new_database()) as database, database.reading() as connection:
        count = "SELECT count(*) FROM pg_prepared_statements"
        assert max(connection.exec_driver_sql(count).scalar() for _ in range(10)) == 1


def test_the_defaults_of_a_database_do_not_matter(new_stack, postgres, redis):
    url = postgres.new_database()
    for default in (
        "default_transaction_isolation = 'repeatable read'",
        "client_encoding = LATIN1",
        "DateStyle = German",
    ):
        postgres.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET {default}")
    stack = new_stack(url, broker_url=redis.url).start_all()
    score_many_at_once(stack)
    assert stack.client.submit("32T3K 765\n", name="骆驼").name == "骆驼"


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_cannot_hold_every_name_is_refused_at_the_start(postgres, encoding):
    url = postgres.new_database(f"ENCODING {encoding} TEMPLATE template0")
    for arguments in (["migrate"], ["serve", "--port", 0]):
        done = run_command(*arguments, database_url=url)
        assert done.returncode == 1
        assert f"encoding is {encoding}" in done.stderr


def test_an_old_sqlite_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with (
        opened(f"sqlite:///{tmp_path}/test.db") as database,
        pytest.raises(camelcards_migrations.WrongSchema, match=r"3\.35 or later"),
    ):
        camelcards_migrations.prepare(database)


def test_of_several_hosts_the_one_that_works_is_used(postgres):
    url = postgres.new_database().replace("@", f":secret@127.0.0.1:{free_port()},")
    done = run_command("migrate", database_url=url)
    assert done.returncode == 0
    assert str(postgres.port) in done.stdout
    assert "secret" not in done.stdout


@pytest.mark.parametrize(
    "mistake",
    ["SELEC 1", "SELECT * FROM nowhere", "SELECT " + ", ".join(["1"] * 3000)],
    ids=["syntax", "no_table", "past_a_limit"],
)
def test_a_mistake_in_a_statement_is_not_an_outage(database_url, mistake):
    with opened(database_url) as database:
        with pytest.raises(DBAPIError), database.writing() as connection:
            connection.exec_driver_sql(mistake)
        assert not database.last_write_failed
