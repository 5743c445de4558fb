"""Write rows straight into the tables, since a million requests would take most of an hour."""

from sqlalchemy import Uuid

from camelcards.infra.database.columns import UtcTime
from camelcards.infra.database.tables import jobs
from camelcards.infra.runtime import Transaction
from camelcards.projects.keys import create_key
from tests.support.stack import Stack


def numbers(count: int) -> str:
    """Return the start of a statement that has the table `numbers`, with n from 1 to `count`."""
    return f"""WITH RECURSIVE numbers(n) AS (
        SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})"""


def insert_jobs(stack: Stack, source: str, **values: str) -> str:
    """Return SQL that stores a succeeded job for each row of `source`. The values are SQL too."""
    uuid = "lower(hex(randomblob(16)))" if stack.database.is_sqlite else "gen_random_uuid()"
    by_type = {Uuid: uuid, UtcTime: "CURRENT_TIMESTAMP"}
    required = {
        column.name: by_type.get(type(column.type), "0")
        for column in jobs.c
        if not column.nullable and column.server_default is None
    }
    result = {"status": "'succeeded'", "finished_at": by_type[UtcTime], "part1": "1", "part2": "1"}
    row = required | result | values
    return f"INSERT INTO jobs ({', '.join(row)}) SELECT {', '.join(row.values())} FROM {source}"


def fill(stack: Stack, *statements: str) -> None:
    with stack.database.engine.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT", no_parameters=True)
        for statement in statements:
            connection.exec_driver_sql(statement)
        if not stack.database.is_sqlite:
            # Later jobs must get later keys, and autovacuum would come within a minute.
            connection.exec_driver_sql("SELECT setval('jobs_key_seq', max(key)) FROM jobs")
            connection.exec_driver_sql("VACUUM ANALYZE")


def create_projects(stack: Stack, count: int) -> list[str]:
    """Return a key of each new project."""
    with stack.database.writing() as connection:
        transaction = Transaction(connection)
        return [create_key(transaction, f"p{n}", ["submit", "read"])[1] for n in range(count)]
