"""Keep a process from writing to a schema that is not its own."""

from sqlalchemy import Connection

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.database.dialects import lock_number
from camelcards.infra.database.postgresql import send_with_commit
from camelcards.infra.database.tables import SCHEMA_REVISION

# A migration holds this advisory lock alone, and every commit shares it.
SCHEMA_LOCK = "schema"

# The same check as a condition, for a statement that commits by itself.
IS_OWN_SCHEMA = f"(SELECT version_num FROM alembic_version) = '{SCHEMA_REVISION}'"

_REQUIRE_SCHEMA = f"SELECT require_schema('{SCHEMA_REVISION}', {lock_number(SCHEMA_LOCK)})"


def require_own_schema(connection: Connection) -> None:
    """Fail this transaction with DatabaseUnavailable if a migration comes before its commit."""
    if connection.dialect.name == "postgresql":
        # The function is in migration 0016.
        send_with_commit(connection, _REQUIRE_SCHEMA)
        return
    # The transaction has SQLite's write lock, so no migration can begin before it ends.
    found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if found != SCHEMA_REVISION:
        raise DatabaseUnavailable(
            f"The schema is at {found}, and this process writes only to {SCHEMA_REVISION}."
        )
