from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from uuid import uuid4

import psycopg
import pytest
from alembic import command
from sqlalchemy import CheckConstraint, inspect

from camelcards.infra.database.database import Database
from camelcards.infra.database.tables import metadata
from camelcards.infra.settings import Settings
from camelcards_migrations import alembic_config, migrate
from tests.support.in_process import invoke_command
from tests.support.stack import run_command


def test_the_migrations_give_the_tables_that_the_code_expects(runtime):
    command.check(alembic_config(runtime.database))
    # Alembic does not compare check constraints.
    with runtime.database.reading() as connection:
        for table in map(metadata.tables.get, inspect(connection).get_table_names()):
            if table is None:  # Alembic's own.
                continue
            found = inspect(connection).get_check_constraints(table.name)
            expected = [each for each in table.constraints if isinstance(each, CheckConstraint)]
            assert {each["name"] for each in found} == {each.name for each in expected}
            if runtime.database.is_sqlite:
                assert {each["sqltext"] for each in found} == {str(c.sqltext) for c in expected}


@pytest.mark.slow
def test_several_processes_may_migrate_at_once(database_url):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: run_command("migrate", database_url=database_url), range(3)))
    assert [run.returncode for run in runs] == [0, 0, 0], [run.stderr for run in runs]


def test_on_postgresql_a_schema_that_is_behind_is_refused(postgres, redis):
    settings = {"database_url": postgres.new_database(), "broker_url": redis.url}
    for arguments in (["serve", "--port", 0], ["worker"]):
        done = run_command(*arguments, **settings)
        assert done.returncode == 1
        assert "camelcards migrate" in done.stderr


def test_a_database_from_a_newer_release_is_left_alone(new_stack):
    stack = new_stack()
    stack.sql("UPDATE alembic_version SET version_num = '9999'")
    done = invoke_command("serve", "--port", 0, **stack.settings)
    assert done.returncode == 1
    assert "newer camelcards" in done.stderr


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "camelcards.db").write_text("32T3K 765\n" * 100)
    done = invoke_command("serve", "--port", 0, cwd=tmp_path)
    assert done.returncode == 1
    assert "camelcards.db" in done.stderr


def test_a_role_that_may_not_install_pg_trgm_migrates_without_the_index(postgres, caplog):
    url, role = postgres.new_database(), f"role_{uuid4().hex}"
    postgres.execute(f"CREATE ROLE {role} LOGIN")
    with psycopg.connect(url) as owner:
        owner.execute(f"GRANT CREATE ON SCHEMA public TO {role}")
    limited = Database(Settings(database_url=url.replace("postgres@", f"{role}@")))
    with closing(limited):
        migrate(limited)
        indexes = {index["name"] for index in inspect(limited.engine).get_indexes("jobs")}
    assert indexes & {"ix_jobs_queued", "ix_jobs_search_name"} == {"ix_jobs_queued"}
    assert "needs pg_trgm" in caplog.text
