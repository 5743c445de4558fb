"""Derive projects' usage and boards' standings again, while the service runs."""

from sqlalchemy import case, func, select, union_all

from camelcards.boards.boards import lock_boards
from camelcards.boards.standings_updates import rebuild_standings
from camelcards.infra.database.counters import USAGE_COLUMNS
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.tables import boards, jobs, projects, usage
from camelcards.infra.runtime import Runtime, Transaction

_SUCCEEDED = jobs.c.status == "succeeded"
_COUNTED_USAGE = select(
    jobs.c.project_key,
    func.count() - func.count(jobs.c.finished_at),
    func.count(case((_SUCCEEDED, 1))),
    func.count(case((jobs.c.status == "failed", 1))),
    func.coalesce(func.sum(case((_SUCCEEDED, jobs.c.hand_count))), 0),
    func.sum(jobs.c.input_size),
).group_by(jobs.c.project_key)
_KEPT_USAGE = select(usage.c.project_key, *((-usage.c[name]).label(name) for name in USAGE_COLUMNS))
_BOTH = union_all(_KEPT_USAGE, _COUNTED_USAGE).subquery()
_USAGE_ERRORS = (
    select(projects.c.key, projects.c.name, *(func.sum(_BOTH.c[name]) for name in USAGE_COLUMNS))
    .join(_BOTH, _BOTH.c.project_key == projects.c.key)
    .group_by(projects.c.key, projects.c.name)
)


def repair_counts(runtime: Runtime) -> list[str]:
    """Rebuild all that is derived. Return a line for each count that was wrong."""
    corrections = runtime.transact(_repair_usage)
    with runtime.database.reading() as connection:
        slugs = connection.scalars(select(boards.c.slug)).all()
    for slug in slugs:
        corrections += runtime.transact(_repair_board, slug)
    return corrections


def _repair_usage(transaction: Transaction) -> list[str]:
    """Add the errors that one statement sees, which stay true whatever commits later."""
    # Two repairs at once would both add the difference.
    advisory_lock(transaction.connection, "repair")
    corrections = []
    for key, project, *errors in transaction.connection.execute(_USAGE_ERRORS):
        for name, error in zip(USAGE_COLUMNS, map(int, errors), strict=True):
            if error:
                transaction.usage[key][name] += error
                corrections.append(f"project {project}: {name} {error:+,}")
    return corrections


def _repair_board(transaction: Transaction, slug: str) -> list[str]:
    connection = transaction.connection
    if not (board := lock_boards(connection, [slug]).get(slug)):
        return []
    rebuild_standings(connection, board)
    players = connection.scalars(select(boards.c.player_count).filter_by(key=board.key)).one()
    error = players - board.player_count
    return [f"board {slug}: players {error:+,}"] if error else []
