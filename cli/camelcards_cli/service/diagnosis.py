"""`status`: try the broker, the database and its schema, and then read the service's figures."""

from camelcards.errors import DatabaseUnavailable, DiskFull, LockTimeout
from camelcards.infra.database.database import Database
from camelcards.infra.database.tables import SCHEMA_REVISION
from camelcards.infra.messaging.broker_url import BrokerURL
from camelcards.infra.messaging.redis_faults import find_redis_fault
from camelcards.infra.runtime import Runtime
from camelcards.service.status import BrokerStatus, DatabaseStatus, Status, add_figures
from camelcards_migrations import NewerSchema, WrongSchema, current_revision

# The broker's timeouts are short, and a busy machine can miss one.
_BROKER_ATTEMPTS = 2
# On a full disk PostgreSQL may refuse new connections, and such an error has no SQLSTATE.
_FULL_DISK_WORDS = ("could not write init file", "No space left on device")


def diagnose(runtime: Runtime) -> Status:
    database = runtime.database
    status = Status(database=DatabaseStatus(location=database.location), broker=_broker(runtime))
    if fault := find_redis_fault(runtime.settings):
        status.add_problem("broker_misconfigured", *fault.value)
    elif status.broker.state == "unavailable":
        status.add_problem(
            "broker_unavailable",
            f"Redis does not answer at {status.broker.location}.",
            "Start it, or check CAMELCARDS_BROKER_URL. Accepted jobs run when it is back.",
        )
    try:
        _check_schema(database, status)
        if status.database.schema_state == "ok":
            _check_room(database, status)
            with database.reading() as connection:
                add_figures(connection, status, runtime.settings.max_backlog)
    except LockTimeout:
        _unavailable(status, "A table stays locked.", "End the session that pg_locks shows.")
    except DatabaseUnavailable as outage:
        _outage(status, outage, "Start it, or check CAMELCARDS_DATABASE_URL. Its log may say more.")
    except WrongSchema as error:
        _unavailable(status, str(error), "Check CAMELCARDS_DATABASE_URL.")
    if status.broker.state == "embedded" and not all(each.embedded for each in status.workers):
        status.add_problem(
            "broker_not_set",
            "The workers use Redis, which could not be tried.",
            "Give this command, and every API, the workers' CAMELCARDS_BROKER_URL.",
        )
    return status


def _broker(runtime: Runtime) -> BrokerStatus:
    if (url := runtime.settings.broker_url) is None:
        return BrokerStatus(location=None, state="embedded")
    is_up = any(runtime.broker.is_up() for _ in range(_BROKER_ATTEMPTS))
    return BrokerStatus(
        location=BrokerURL.parse(url).location, state="ok" if is_up else "unavailable"
    )


def _check_schema(database: Database, status: Status) -> None:
    try:
        revision = status.database.schema_revision = current_revision(database)
    except NewerSchema as error:
        status.database.schema_state = "newer"
        status.add_problem(
            "schema_newer", str(error), "Install the release that migrated it, and restart."
        )
        return
    if revision == SCHEMA_REVISION:
        status.database.schema_state = "ok"
    elif revision is None and database.is_sqlite:
        status.database.state = "missing"
        status.add_problem(
            "no_database",
            f"There is no camelcards database at {database.location}.",
            "Run this in the service's folder, or set CAMELCARDS_DATABASE_URL.",
        )
    else:
        status.database.schema_state = "behind"
        status.add_problem(
            "schema_behind",
            f"The schema is behind: it is {f'at {revision}' if revision else 'empty'},"
            f" and this release needs {SCHEMA_REVISION}.",
            "Back up, stop every API and worker, and run:",
            "camelcards migrate",
        )


def _check_room(database: Database, status: Status) -> None:
    """Report a database that can be read but takes no writes."""
    try:
        database.require_room()
    except DatabaseUnavailable as outage:
        _outage(status, outage, "Let it take writes, or point the service at the primary.")


def _outage(status: Status, outage: DatabaseUnavailable, advice: str) -> None:
    if not (isinstance(outage, DiskFull) or any(w in outage.reason for w in _FULL_DISK_WORDS)):
        _unavailable(status, outage.reason, advice)
        return
    status.database.state = "full"
    status.add_problem(
        "disk_full",
        f"The database's disk is full: {outage.reason}",
        "Free some space. Deleting jobs does that only on SQLite. Nothing needs a restart.",
    )


def _unavailable(status: Status, reason: str, advice: str) -> None:
    status.database.state = "unavailable"
    detail = f"The database is unavailable: {' '.join(reason.split())}"
    status.add_problem("database_unavailable", detail, advice)
