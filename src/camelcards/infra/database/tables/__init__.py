"""The schema as the code sees it. Migrations create it, and a test checks that they agree.

A `key` is internal and joins tables. An `id` is public and cannot be guessed.
"""

from camelcards.infra.database.tables._boards import (
    IN_RANK_ORDER,
    announcements,
    boards,
    claims,
    entries,
    periods,
    profiles,
    racers,
    rank_buckets,
    standings,
)
from camelcards.infra.database.tables._hands import hand_chunks, hands
from camelcards.infra.database.tables._jobs import (
    IS_QUEUED,
    IS_RUNNING,
    IS_UNFINISHED,
    batches,
    counters,
    idempotency_keys,
    inputs,
    job_metadata,
    jobs,
)
from camelcards.infra.database.tables._projects import (
    LISTS_WINNERS,
    api_keys,
    events,
    project_clocks,
    projects,
    sessions,
    usage,
)
from camelcards.infra.database.tables._schema import metadata
from camelcards.infra.database.tables._webhooks import deliveries, webhooks
from camelcards.infra.database.tables._workers import audit_lines, failing_duties, workers

# The last migration. A process writes to no database that is at another.
SCHEMA_REVISION = "0032"

__all__ = [
    "IN_RANK_ORDER",
    "IS_QUEUED",
    "IS_RUNNING",
    "IS_UNFINISHED",
    "LISTS_WINNERS",
    "SCHEMA_REVISION",
    "announcements",
    "api_keys",
    "audit_lines",
    "batches",
    "boards",
    "claims",
    "counters",
    "deliveries",
    "entries",
    "events",
    "failing_duties",
    "hand_chunks",
    "hands",
    "idempotency_keys",
    "inputs",
    "job_metadata",
    "jobs",
    "metadata",
    "periods",
    "profiles",
    "project_clocks",
    "projects",
    "racers",
    "rank_buckets",
    "sessions",
    "standings",
    "usage",
    "webhooks",
    "workers",
]
