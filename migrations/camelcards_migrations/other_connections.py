"""Find who else is using the database, from the database's own view of its connections.

Releases before 1.2.0 have no heartbeat, and would keep writing after a migration.
"""

import glob
import os
import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import text

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.database.database import Database
from camelcards.infra.database.postgresql import APPLICATION_NAME
from camelcards.infra.database.tables import metadata

# Every API and worker, of every release, sweeps at least each two seconds.
RECENT_SECONDS = 10

_SQLITE_ATTEMPTS = 10
_LONGEST_PAUSE_SECONDS = 0.3

# PostgreSQL shows only a session's last statement, which between the service's transactions is a
# COMMIT, and shows none of another role's. Both count if the role may write jobs. Sessions with our
# own name are left out: they belong to this release, which writes nothing until it is migrated.
_SESSIONS = text(r"""
SELECT concat_ws(
    ', ', 'process ' || pid, 'user ' || usename, 'from ' || host(client_addr),
    nullif(application_name, '')
)
FROM pg_stat_activity, has_table_privilege(usesysid, 'jobs', 'INSERT, UPDATE') AS may_write
WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
AND NOT starts_with(application_name, :own_name)
AND (
    pid IN (
        SELECT pid FROM pg_locks JOIN pg_class ON pg_class.oid = relation
        WHERE relname = ANY(:tables) AND pg_table_is_visible(relation)
    )
    OR (state IS NULL AND may_write)
    OR state_change > clock_timestamp() - make_interval(secs => :seconds) AND (
        query ~* format(
            '\m(FROM|JOIN|INTO|UPDATE|COPY)\s+(\S+\.)?"?(%s)\M', array_to_string(:tables, '|')
        )
        OR (query ~* '^(BEGIN|COMMIT|ROLLBACK|DEALLOCATE|SELECT set_config)' AND may_write)
    )
)
ORDER BY pid
""")


def find_other_connections(database: Database, is_behind: Callable[[], bool]) -> list[str]:
    """A description of each. There are none once another process has migrated the database."""
    if not database.is_sqlite:
        given = {"own_name": APPLICATION_NAME, "seconds": RECENT_SECONDS}
        with database.reading() as connection:
            return list(connection.scalars(_SESSIONS, given | {"tables": list(metadata.tables)}))
    # Processes that start together each have the file open for a moment, until one migrates it.
    for _ in range(_SQLITE_ATTEMPTS):
        database.close()
        time.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))
        if not (found := _processes_using(database.location)):
            break
        try:
            with database.writing():  # Waits for a migration that is under way.
                pass
        except DatabaseUnavailable:
            break
        if not is_behind():
            return []
    return found


def _processes_using(path: str) -> list[str]:
    named = {}
    # Not Path.glob, which fails if a process ends meanwhile.
    for descriptor in map(Path, glob.glob("/proc/[0-9]*/fd/*")):  # noqa: PTH207
        process = descriptor.parent.parent
        with suppress(OSError):
            if str(descriptor.readlink()) == path and int(process.name) != os.getpid():
                command = (process / "comm").read_text(errors="replace").strip()
                named[process] = f"process {process.name}, {command}"
    if named or not _is_locked(path):
        return list(named.values())
    return ["a process that has the file open"]


def _is_locked(path: str) -> bool:
    """In WAL mode even an idle connection holds a lock. It shows where /proc does not."""
    with closing(sqlite3.connect(path, timeout=0)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
        except sqlite3.OperationalError as error:
            return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False
