"""What the processes report to the operator. No job depends on these tables."""

from sqlalchemy import Boolean, Column, Integer, String, Table, Text, Uuid

from camelcards.infra.database.columns import Key, UtcTime
from camelcards.infra.database.tables._schema import metadata

workers = Table(
    "workers",
    metadata,
    Column("id", Uuid, primary_key=True),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("version", Text, nullable=False),
    Column("processes", Integer, nullable=False),
    Column("embedded", Boolean, nullable=False),
    Column("started_at", UtcTime, nullable=False),
    Column("last_heartbeat_at", UtcTime, nullable=False),
    # Set by the worker, so that a reader need not know the length of its lease.
    Column("expires_at", UtcTime, nullable=False),
)

failing_duties = Table(
    "failing_duties",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("cause", Text, nullable=False),
    Column("failed_at", UtcTime, nullable=False),
)

# What commands have done, until a sweeper has copied it to the service's log.
audit_lines = Table(
    "audit_lines",
    metadata,
    Column("key", Key, primary_key=True),
    Column("message", Text, nullable=False),
)
