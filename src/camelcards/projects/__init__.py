"""A project owns jobs, batches, boards, events and webhooks. Other projects cannot see them."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, select

from camelcards.errors import Unauthorized
from camelcards.infra.database.tables import projects


class Project(NamedTuple):
    """A project as one caller may see it.

    Queries filter by it. Without `may_manage`, a race's jobs and claimed numbers are hidden.
    """

    key: int
    may_manage: bool

    def as_reader(self) -> "Project":
        return self._replace(may_manage=False)

    def owns(self, table: Table) -> ColumnElement[bool]:
        return table.c.project_key == self.key


# For keyless use, the keys in the settings, and all that was stored before there were projects.
DEFAULT_PROJECT = Project(1, may_manage=True)


def require_project(connection: Connection, project: Project) -> None:
    """Refuse a project that is gone, and make its deletion wait for this transaction."""
    row = select(projects.c.key).filter_by(key=project.key)
    if not connection.scalar(row.with_for_update(read=True, key_share=True)):
        raise Unauthorized
