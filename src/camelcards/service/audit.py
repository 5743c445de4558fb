"""Pass a command's audit lines to the service, whose log is kept when a terminal's is not."""

import getpass
from contextlib import suppress

from sqlalchemy import delete, insert, select

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.clock import now
from camelcards.infra.database.tables import audit_lines
from camelcards.infra.logs import audit_log
from camelcards.infra.runtime import Runtime, Transaction


def audit_command(runtime: Runtime, action: str) -> None:
    """Log what an operator has done, both here and in the service's log."""
    try:
        user = getpass.getuser()
    except (ImportError, KeyError, OSError):  # A container may run as a user who has no name.
        user = "someone"
    message = f"{action}, by {user} at the command line"
    audit_log.info(message)
    store = insert(audit_lines).values(message=f"{message}, on {now():%F at %T} UTC")
    # A full disk must not stop the command that deletes a project to make room.
    with suppress(DatabaseUnavailable):
        runtime.transact(lambda transaction: transaction.connection.execute(store))


def log_commands(transaction: Transaction) -> int:
    """Log the stored lines and delete them. A crash may repeat a line, but cannot lose it."""
    oldest_first = select(audit_lines).order_by(audit_lines.c.key).with_for_update(skip_locked=True)
    lines = transaction.connection.execute(oldest_first).all()
    for line in lines:
        audit_log.info(line.message)
        transaction.connection.execute(delete(audit_lines).filter_by(key=line.key))
    return len(lines)
