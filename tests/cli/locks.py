"""Hold a table of PostgreSQL while a command starts and runs into it."""

# For `Stack.count`. Other tests' databases share the server.
BLOCKED_SESSIONS = (
    "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


def lock_table(connection, table):
    """Lock it until the transaction ends. The service's limit on idling would end that in 4 s."""
    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    connection.exec_driver_sql(f"LOCK TABLE {table}")
