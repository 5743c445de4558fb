"""Read the stored hands of a job that has succeeded."""

from uuid import UUID

from sqlalchemy import BigInteger, Connection, func, literal, select

from camelcards.errors import BadRequest
from camelcards.infra.database.hands import all_hands, hands_near
from camelcards.infra.database.pagination import Paginator, parse_cursor
from camelcards.infra.database.rows import JobRow
from camelcards.jobs.queries import succeeded_job
from camelcards.projects import Project
from camelcards.schemas.jobs import HandOrder
from camelcards.schemas.paging import Page
from camelcards.scoring.parsed_input import MAX_BYTES
from camelcards.scoring.rules import CARDS, HAND_SIZE, HAND_TYPES, HandType
from camelcards.scoring.scores import Hand, HandColumns, build_hand

SORT_COLUMNS = {"line": "line", "part1": "part1_rank", "part2": "part2_rank"}


def list_hands(
    connection: Connection,
    project: Project,
    job_id: UUID,
    order: HandOrder,
    limit: int,
    cursor: str | None,
    cards: str = "",
) -> Page[Hand]:
    """Return a page of the hands that begin with `cards`."""
    job = succeeded_job(connection, project, job_id)
    paginator = _paginator(connection, job, order, limit + 1, cursor, cards)
    return paginator.page(connection, limit, cursor, lambda row: build_hand(*row))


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
    paginator = _paginator(connection, job, order, limit, cursor, cards, backwards=True)
    return paginator.previous_cursor(connection, limit, cursor)


def count_types(
    connection: Connection, project: Project, job_id: UUID
) -> dict[HandType, list[int]]:
    """Count the hands of each type, in part 1 and in part 2."""
    hands = all_hands(connection, "part1_type", "part2_type")
    types = (hands.c.part1_type, hands.c.part2_type)
    job = {"job_key": succeeded_job(connection, project, job_id).key}
    counts = {hand_type: [0, 0] for hand_type in HAND_TYPES}
    for first, second, n in connection.execute(select(*types, func.count()).group_by(*types), job):
        counts[HAND_TYPES[first]][0] += n
        counts[HAND_TYPES[second]][1] += n
    return counts


def _paginator(
    connection: Connection,
    job: JobRow,
    order: HandOrder,
    limit: int,
    cursor: str | None,
    cards: str,
    backwards: bool = False,
) -> Paginator:
    """Return a paginator that can read only `limit` hands from this cursor, in this direction."""
    column, descending = SORT_COLUMNS[order.lstrip("-")], order.startswith("-")
    if cards:
        hands, parameters = all_hands(connection, *HandColumns._fields), {"job_key": job.key}
        where = [hands.c.cards.startswith(_as_stored(cards))]
    else:
        end = MAX_BYTES if column == "line" else (job.hand_count or 0) + 1
        after = parse_cursor(cursor)[0] if cursor else end if descending else 0
        hands, parameters = hands_near(
            connection, job, column, after, descending != backwards, limit
        )
        # Ranks have no gaps, so only those near the cursor need sorting.
        low, high = (literal(after + step, BigInteger) for step in (-limit, limit))
        where = [] if column == "line" else [hands.c[column].between(low, high)]
    query = select(*hands.c[HandColumns._fields])
    return Paginator(query, [hands.c[column]], descending, where, parameters=parameters)


def _as_stored(typed: str) -> str:
    cards = "".join(typed.upper().split()).replace("10", "T")
    if len(cards) > HAND_SIZE or not set(cards) <= set(CARDS):
        raise BadRequest(f"cards: should be up to {HAND_SIZE} of {CARDS}")
    return cards
