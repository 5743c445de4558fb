"""Recount projects' usage and boards' players, while the service runs.

A count changes in the same transaction as its rows. So the difference that one statement sees
stays true whatever commits later, and adding it needs no lock on the rows.
"""

from sqlalchemy import case, func, insert, select, union_all, update

from camelcards.boards.boards import lock_boards
from camelcards.infra.database.counters import USAGE_COLUMNS
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.tables import boards, jobs, periods, projects, standings, usage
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

_PLAYERS = func.count(standings.c.player.distinct())


def repair_counts(runtime: Runtime) -> list[str]:
    """Correct the counts, and return a line for each one that was wrong."""
    corrections = runtime.transact(_repair_usage)
    with runtime.database.reading() as connection:
        slugs = connection.scalars(select(boards.c.slug)).all()
    for slug in slugs:
        corrections += runtime.transact(_repair_player_counts, slug)
    return corrections


def _repair_usage(transaction: Transaction) -> list[str]:
    # Two repairs at once would both add the difference.
    advisory_lock(transaction.connection, "repair")
    corrections = []
    for key, project, *errors in transaction.connection.execute(_USAGE_ERRORS):
        for name, error in zip(USAGE_COLUMNS, map(int, errors), strict=True):
            if error:
                transaction.usage[key][name] += error
                corrections.append(f"project {project}: {name} {error:+,}")
    return corrections


def _repair_player_counts(transaction: Transaction, slug: str) -> list[str]:
    connection = transaction.connection
    if not (board := lock_boards(connection, [slug]).get(slug)):
        return []
    of_board = standings.c.board_key == board.key
    players = connection.execute(select(_PLAYERS).where(of_board)).scalar_one()
    errors = {f"board {slug}": players - board.player_count}
    if board.reset:
        by_period = select(standings.c.period, _PLAYERS).where(of_board).group_by("period")
        counted: dict[int, int] = dict(connection.execute(by_period).all())
        rows = select(periods.c.period, periods.c.player_count).filter_by(board_key=board.key)
        kept: dict[int, int] = dict(connection.execute(rows).all())
        for period in sorted(counted.keys() | kept.keys()):
            if error := counted.get(period, 0) - kept.get(period, 0):
                errors[f"board {slug}, period {period}"] = error
                key = {"board_key": board.key, "period": period}
                count = {"player_count": counted.get(period, 0)}
                if period in kept:
                    connection.execute(update(periods).filter_by(**key).values(count))
                else:
                    connection.execute(insert(periods).values(key | count))
    if any(errors.values()):
        counts = {"player_count": players, "version": boards.c.version + 1}
        connection.execute(update(boards).filter_by(key=board.key).values(counts))
    return [f"{name}: players {error:+,}" for name, error in errors.items() if error]
