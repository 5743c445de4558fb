"""Connections to PostgreSQL, direct or through a pooler such as PgBouncer."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast
from weakref import WeakSet

import psycopg
from psycopg.abc import Params
from sqlalchemy import URL, Connection, QueuePool, create_engine, event, exc

from camelcards.errors import DatabaseUnavailable, DiskFull, WriteConflict
from camelcards.infra.database.watchdog import NoAnswer, Watchdog, WatchedConnection

log = logging.getLogger(__name__)

_CONNECTION_WAIT_SECONDS = 10
# How often a caller that waits for a connection checks whether the server hangs.
_HANG_CHECK_SECONDS = 0.5
# A server that vanishes without closing its connections is noticed in about ten seconds.
_DEFAULTS = {
    "application_name": "camelcards",
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
# SQLSTATEs that are not the statement's fault: connection, rollback by the server, resources,
# operator intervention, system error, read-only server, a missing grant, and two timeouts.
_OUTAGES = ("08", "40", "53", "57", "58", "25006", "42501", "25P03", "55P03")
_CONFLICTS = (psycopg.errors.DeadlockDetected, psycopg.errors.SerializationFailure)
# A process that freezes in mid-transaction may hold a board's lock, so the server soon ends it.
_IDLE_LIMIT_SECONDS = 4
# Until a table that was small is next analysed, the planner would scan it, with or without a
# prepared plan. The penalty for a scan that cannot be avoided would turn compilation on.
_PREFER_INDEXES = "SET enable_seqscan = off; SET jit = off"

# SQL cannot ask for the free space. A function's rows spill into a temporary file once they pass
# work_mem, which needs no privilege and leaves nothing behind.
_SPILL_KILOBYTES = "SELECT count(*) FROM unnest(array_fill(repeat('x', 1000), ARRAY[%s::int]))"


class Postgresql:
    def __init__(self, url: URL, **engine_options: Any) -> None:
        # With autocommit, a plain read costs one round trip. `begin` starts the transactions.
        self.engine = create_engine(
            url, isolation_level="AUTOCOMMIT", pool_timeout=_HANG_CHECK_SECONDS, **engine_options
        )
        where = {key: url.query[key] for key in ("host", "port") if key in url.query}
        self.location = url.set(drivername="postgresql", query=where).render_as_string()

        given = self.engine.dialect.create_connect_args(url)[1]
        parameters = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        if "," in given.get("host", ""):
            parameters.setdefault("target_session_attrs", "read-write")
        self._watchdog = Watchdog(parameters)
        self._open_connections: WeakSet[WatchedConnection] = WeakSet()
        event.listen(self.engine, "do_connect", lambda *_: self._watchdog.connect())
        event.listen(self.engine, "close", lambda each, _: self._open_connections.discard(each))
        event.listen(self.engine, "connect", self._set_up)
        # psycopg's `executemany` is a pipeline, during which the idle limit does not run. So an
        # INSERT of many rows is one statement, and any other is repeated.
        self.engine.dialect.use_insertmanyvalues_wo_returning = True
        event.listen(self.engine, "do_executemany", _execute_one_by_one)
        event.listen(self.engine, "checkout", _refuse_if_closed)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        connection = None
        try:
            with self._connect() as connection:
                yield connection
                # This ends a snapshot too. A rollback would drop psycopg's prepared statements.
                connection.commit()
        except (exc.DBAPIError, psycopg.Error) as error:
            cause = getattr(error, "orig", error)
            state = getattr(cause, "sqlstate", None) or ""
            # An error from the driver's own calls has passed SQLAlchemy by.
            is_broken = isinstance(error, psycopg.OperationalError) and not state
            is_cut_off = (
                connection is None or is_broken or getattr(error, "connection_invalidated", False)
            )
            if not (is_cut_off or state.startswith(_OUTAGES)):
                raise
            if isinstance(cause, psycopg.errors.DeadlockDetected):
                log.warning("A transaction was rolled back: %s", " ".join(str(cause).split()))
            if isinstance(cause, _CONFLICTS):
                raise WriteConflict(str(cause)) from error
            if isinstance(cause, psycopg.errors.DiskFull):
                raise DiskFull(str(cause)) from error
            if isinstance(cause, psycopg.errors.ReadOnlySqlTransaction):
                # After a failover, a new connection may reach the new primary.
                self.engine.dispose()
            raise DatabaseUnavailable(str(cause)) from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.reading() as connection:
            begin(connection, "READ COMMITTED")
            deferred: list[str] = []
            connection.info["deferred"] = deferred
            yield connection
            # The server runs a query only once it has all of it. So however this process freezes,
            # it cannot hold the locks that these statements take.
            driver = driver_of(connection)
            try:
                driver.execute(";".join([*deferred, "COMMIT"]), prepare=False)
            except psycopg.errors.SerializationFailure:
                driver.commit()  # This undoes a failed transaction, and keeps prepared statements.
                raise

    def require_room(self, megabytes: int) -> None:
        with self.reading() as connection:
            if connection.exec_driver_sql("SHOW transaction_read_only").scalar_one() == "on":
                raise DatabaseUnavailable("It is read-only.")
            connection.exec_driver_sql("BEGIN; SET LOCAL work_mem = '64kB'")
            connection.exec_driver_sql(_SPILL_KILOBYTES, (megabytes * 1024,))

    def unsupported_reason(self) -> str | None:
        with self.reading() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding == "UTF8":
            return None
        return (
            f"its encoding is {encoding}, and names need UTF8."
            " Make one with: createdb --encoding=UTF8 --locale=C --template=template0"
        )

    def _connect(self) -> Connection:
        pool = cast("QueuePool", self.engine.pool)
        deadline = time.monotonic() + _CONNECTION_WAIT_SECONDS
        while not self._watchdog.is_refusing:
            try:
                return self.engine.connect()
            except exc.TimeoutError:
                if time.monotonic() > deadline:
                    raise
            except exc.OperationalError:
                # A server at max_connections still serves the connections that we have.
                while self._open_connections and time.monotonic() < deadline:
                    time.sleep(0.005)
                    if pool.checkedin() or self._watchdog.is_refusing:
                        break
                else:
                    raise
        raise NoAnswer

    def _set_up(self, connection: WatchedConnection, _: object) -> None:
        # The driver reads times in no other style. PgBouncer keeps this one for each client.
        row = connection.execute("SELECT pg_backend_pid(), set_config('DateStyle', 'ISO', false)")
        # A pooler makes up the process id that it announces. Behind one, each transaction may
        # get another session, so nothing else can be left in a session.
        if next(row)[0] != connection.info.backend_pid:
            connection.prepare_threshold = None
        else:
            connection.execute(_PREFER_INDEXES)
            connection.execute("SET default_transaction_isolation = 'read committed'")
        self._open_connections.add(connection)


def begin(connection: Connection, isolation_level: str) -> None:
    limit_idling = f"SET LOCAL idle_in_transaction_session_timeout = '{_IDLE_LIMIT_SECONDS}s'"
    statements = f"BEGIN ISOLATION LEVEL {isolation_level}; {limit_idling}"
    connection.exec_driver_sql(statements, execution_options={"no_parameters": True})


def send_with_commit(connection: Connection, statement: str, parameters: Params = ()) -> None:
    """Send a statement with the COMMIT, so that its locks are not held across a round trip.

    The parameters become part of the query's text, which the server may log. Pass no user's text.
    """
    cursor = psycopg.ClientCursor(driver_of(connection))
    connection.info["deferred"].append(cursor.mogrify(statement, parameters))


def _execute_one_by_one(cursor: Any, statement: str, rows: Iterable[Params], _: object) -> bool:
    for parameters in rows:
        cursor.execute(statement, parameters)
    return True


def driver_of(connection: Connection) -> WatchedConnection:
    return cast("WatchedConnection", connection.connection.driver_connection)


def _refuse_if_closed(connection: WatchedConnection, *_: object) -> None:
    """Refuse a connection that the server has closed. That shows without a round trip."""
    try:
        connection.pgconn.consume_input()  # Reads its goodbye message,
        connection.pgconn.consume_input()  # and the end of the stream.
    except psycopg.OperationalError as error:
        raise exc.DisconnectionError from error
