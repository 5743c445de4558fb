"""Read the stored hands of a job that has succeeded."""

from uuid import UUID

from sqlalchemy import BigInteger, ColumnElement, Connection, func, literal, select

from camelcards.errors import BadRequest
from camelcards.jobs.queries import succeeded_job
from camelcards.projects import Project
from camelcards.schemas.jobs import HandOrder
from camelcards.schemas.paging import Page
from camelcards.scoring.rules import CARDS, HAND_SIZE, HAND_TYPES, HandType
from camelcards.scoring.scores import Hand, HandColumns, build_hand
from camelcards.storage.pagination import Paginator, parse_cursor
from camelcards.storage.rows import JobRow
from camelcards.storage.tables import hands

SORT_COLUMNS = {"line": hands.c.line, "part1": hands.c.part1_rank, "part2": hands.c.part2_rank}
_STORED_COLUMNS = [hands.c[name] for name in HandColumns._fields]


def list_hands(
    connection: Connection,
    project: Project,
    job_id: UUID,
    order: HandOrder,
    limit: int,
    cursor: str | None,
    cards: str = "",
) -> Page[Hand]:
    """Those that begin with `cards`."""
    job = succeeded_job(connection, project, job_id)
    return _paginator(job, order, limit, cursor, cards).page(
        connection, limit, cursor, lambda row: build_hand(*row)
    )


def previous_cursor(
    connection: Connection,
    project: Project,
    job_id: UUID,
    order: HandOrder,
    limit: int,
    cursor: str | None,
    cards: str = "",
) -> str | None:
    job = succeeded_job(connection, project, job_id)
    return _paginator(job, order, limit, cursor, cards).previous_cursor(connection, limit, cursor)


def count_types(
    connection: Connection, project: Project, job_id: UUID
) -> dict[HandType, list[int]]:
    """How many hands have each type, in part 1 and in part 2."""
    types = (hands.c.part1_type, hands.c.part2_type)
    of_job = hands.c.job_key == succeeded_job(connection, project, job_id).key
    counts = {hand_type: [0, 0] for hand_type in HAND_TYPES}
    for first, second, count in connection.execute(
        select(*types, func.count()).where(of_job).group_by(*types)
    ):
        counts[HAND_TYPES[first]][0] += count
        counts[HAND_TYPES[second]][1] += count
    return counts


def _paginator(job: JobRow, order: str, limit: int, cursor: str | None, cards: str) -> Paginator:
    column, descending = SORT_COLUMNS[order.lstrip("-")], order.startswith("-")
    query = select(*_STORED_COLUMNS).where(hands.c.job_key == job.key)
    if cards:
        query = query.where(hands.c.cards.startswith(_as_stored(cards)))
    elif column is not hands.c.line:
        # Ranks have no gaps, so only the rows near the cursor need sorting.
        start = (job.hand_count or 0) + 1 if descending else 0
        at = parse_cursor(cursor)[0] if cursor else start
        query = query.where(column.between(_big(at - limit - 1), _big(at + limit + 1)))
    return Paginator(query, [column], descending)


def _as_stored(typed: str) -> str:
    cards = "".join(typed.upper().split()).replace("10", "T")
    if len(cards) > HAND_SIZE or not set(cards) <= set(CARDS):
        raise BadRequest(f"cards: should be up to {HAND_SIZE} of {CARDS}")
    return cards


def _big(number: int) -> ColumnElement[int]:
    """A cursor is the caller's to forge, and may not fit the column's 32 bits."""
    return literal(number, BigInteger)
