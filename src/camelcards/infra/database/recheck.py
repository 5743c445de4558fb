"""Check a condition again at the commit, in place of holding a lock from the first check on."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from camelcards.infra.database.bulk import execute_with_commit
from camelcards.infra.database.tables import projects

LOCK_PROJECT = (
    select(projects.c.key).filter_by(key=bindparam("project")).with_for_update(key_share=True)
)


class Recheck:
    """If the condition is false at the commit, `Runtime.transact` starts the transaction again.

    The check runs under the project's lock, so of two such commits the later sees the earlier.
    """

    def __init__(self, condition: ColumnElement[bool]) -> None:
        # The function is in migration 0026.
        self._check = select(func.retry_unless(condition))

    def at_commit(self, connection: Connection, project_key: int, **values: Any) -> None:
        # SQLite has one writer at a time, so there nothing can have changed.
        if connection.dialect.name == "postgresql":
            execute_with_commit(connection, LOCK_PROJECT, project=project_key)
            execute_with_commit(connection, self._check, project=project_key, **values)
