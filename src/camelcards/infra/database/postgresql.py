"""Connections to PostgreSQL, direct or through a pooler such as PgBouncer."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import psycopg
from psycopg.abc import Params
from sqlalchemy import URL, Connection, QueuePool, create_engine, event, exc
from sqlalchemy.pool import ConnectionPoolEntry

from camelcards.errors import DatabaseUnavailable, Deadlock, DiskFull
from camelcards.infra.database.watchdog import DriverConnection, Watchdog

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
# A process that freezes in mid-transaction may hold a board's lock, so the server soon ends it.
_LIMIT_IDLING = "SET LOCAL idle_in_transaction_session_timeout = '4s'"
# A prepared statement keeps the plan that it got while the tables were small, until they are next
# analysed. The penalty for a scan that cannot be avoided would turn compilation on.
_PREFER_INDEXES = "SET enable_seqscan = off; SET jit = off"

# SQL cannot ask for the free space. A function's rows spill into a temporary file once they pass
# work_mem, which needs no privilege and leaves nothing behind.
_SPILL_KILOBYTES = "SELECT count(*) FROM unnest(array_fill(repeat('x', 1000), ARRAY[%s::int]))"


class _Pool(QueuePool):
    """Discards a broken connection. LIFO order would hand out its empty slot before a good one."""

    def _do_return_conn(self, record: ConnectionPoolEntry) -> None:
        if record.dbapi_connection is None:
            self._dec_overflow()
        else:
            super()._do_return_conn(record)


# SQLAlchemy names a pool's logger after its class, so this one would inherit our log level.
logging.getLogger(f"{__name__}.{_Pool.__name__}").setLevel(logging.WARNING)


class Postgresql:
    def __init__(self, url: URL, **engine_options: Any) -> None:
        self.engine = create_engine(
            url,
            poolclass=_Pool,
            pool_timeout=_HANG_CHECK_SECONDS,
            # A plain read then costs one round trip. `begin` starts the transactions.
            isolation_level="AUTOCOMMIT",
            **engine_options,
        )
        where = {key: url.query[key] for key in ("host", "port") if key in url.query}
        self.location = url.set(drivername="postgresql", query=where).render_as_string()

        given = self.engine.dialect.create_connect_args(url)[1]
        self._parameters = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        if "," in given.get("host", ""):
            self._parameters.setdefault("target_session_attrs", "read-write")
        self._watchdog = Watchdog({k: v for k, v in self._parameters.items() if k != "context"})
        event.listen(self.engine, "do_connect", self._open)
        event.listen(self.engine, "connect", self._set_up)
        # psycopg's `executemany` is a pipeline, during which the idle limit does not run. So an
        # INSERT of many rows is one statement, and any other is repeated.
        self.engine.dialect.use_insertmanyvalues_wo_returning = True
        event.listen(self.engine, "do_executemany", _execute_one_by_one)
        event.listen(self.engine, "checkout", _refuse_if_closed)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        watchdog, use, connection = self._watchdog, object(), None
        watchdog.uses[use] = began = time.monotonic()
        try:
            with self._connect(began + _CONNECTION_WAIT_SECONDS) as connection:
                yield connection
                # This ends a snapshot too. A rollback would drop psycopg's prepared statements.
                connection.commit()
            watchdog.answered_at = time.monotonic()
        except (exc.DBAPIError, exc.TimeoutError, psycopg.Error) as error:
            cause = getattr(error, "orig", error)
            state = getattr(cause, "sqlstate", None) or ""
            # An error from the driver's own calls has passed SQLAlchemy by.
            is_broken = isinstance(error, psycopg.OperationalError) and not state
            is_cut_off = (
                connection is None or is_broken or getattr(error, "connection_invalidated", False)
            )
            if not (is_cut_off or state.startswith(_OUTAGES)):
                raise
            if isinstance(
                cause, psycopg.errors.DeadlockDetected | psycopg.errors.SerializationFailure
            ):
                raise Deadlock(str(cause)) from error
            if isinstance(cause, psycopg.errors.DiskFull):
                raise DiskFull(str(cause)) from error
            if isinstance(cause, psycopg.errors.ReadOnlySqlTransaction):
                # After a failover, a new connection may reach the new primary.
                self.engine.dispose()
            raise _no_answer() if watchdog.is_hung else DatabaseUnavailable(str(cause)) from error
        finally:
            del watchdog.uses[use]

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.reading() as connection:
            begin(connection, "READ COMMITTED")
            deferred: list[str] = []
            connection.info["deferred"] = deferred
            yield connection
            # The server runs a query only once it has all of it. So however this process freezes,
            # it cannot hold the locks that these statements take.
            _driver_of(connection).execute(";".join([*deferred, "COMMIT"]), prepare=False)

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

    def close(self) -> None:
        self._watchdog.stop()
        self.engine.dispose()

    def _connect(self, deadline: float) -> Connection:
        while not self._watchdog.is_hung:
            try:
                return self.engine.connect()
            except exc.TimeoutError:
                if time.monotonic() > deadline:
                    raise DatabaseUnavailable("Every connection stayed busy.") from None
            except exc.OperationalError:
                # A server at max_connections still serves the connections that we have.
                if not self._wait_for_an_open_connection(deadline):
                    raise
        raise _no_answer()

    def _wait_for_an_open_connection(self, deadline: float) -> bool:
        while time.monotonic() < deadline and self._watchdog.open_connections():
            if cast("QueuePool", self.engine.pool).checkedin() or self._watchdog.is_hung:
                return True
            time.sleep(0.005)
        return False

    def _open(self, *_: object) -> DriverConnection:
        if self._watchdog.is_hung:
            raise _no_answer()
        return self._watchdog.connect(self._parameters)

    def _set_up(self, connection: DriverConnection, entry: ConnectionPoolEntry) -> None:
        # The driver reads times in no other style. PgBouncer keeps this one for each client.
        row = connection.execute("SELECT pg_backend_pid(), set_config('DateStyle', 'ISO', false)")
        # A pooler makes up the process id that it announces. Behind one, each transaction may
        # get another session, so nothing else can be left in a session.
        if next(row)[0] != connection.info.backend_pid:
            connection.prepare_threshold = None
        else:
            connection.execute(_PREFER_INDEXES)
            connection.execute("SET default_transaction_isolation = 'read committed'")
        connection.commit()


def begin(connection: Connection, isolation_level: str) -> None:
    statements = f"BEGIN ISOLATION LEVEL {isolation_level}; {_LIMIT_IDLING}"
    connection.exec_driver_sql(statements, execution_options={"no_parameters": True})


def send_with_commit(connection: Connection, statement: str, parameters: Params = ()) -> None:
    """Send a statement with the COMMIT, so that its locks are not held across a round trip.

    The parameters become part of the query's text, which the server may log. Pass no user's text.
    """
    cursor = psycopg.ClientCursor(_driver_of(connection))
    connection.info["deferred"].append(cursor.mogrify(statement, parameters))


def _execute_one_by_one(cursor: Any, statement: str, rows: Iterable[Params], _: object) -> bool:
    for parameters in rows:
        cursor.execute(statement, parameters)
    return True


def _driver_of(connection: Connection) -> DriverConnection:
    return cast("DriverConnection", connection.connection.driver_connection)


def _refuse_if_closed(connection: DriverConnection, *_: object) -> None:
    """A pre-ping with no round trip: a connection that the server closed shows on the socket."""
    try:
        connection.pgconn.consume_input()  # Reads its goodbye message,
        connection.pgconn.consume_input()  # and the end of the stream.
    except psycopg.OperationalError as error:
        raise exc.DisconnectionError from error


def _no_answer() -> DatabaseUnavailable:
    return DatabaseUnavailable("The server does not answer.")
