"""A race's stored claims: list them, and pardon one or undo that."""

from typing import Any
from uuid import UUID

from sqlalchemy import Connection, select, update

from camelcards.boards.races.hints import WrongAnswer
from camelcards.boards.races.roster import find_race, lock_race
from camelcards.boards.standings_updates import recount
from camelcards.errors import Conflict, NotFound
from camelcards.infra.database.pagination import AnyRow, Paginator
from camelcards.infra.database.tables import claims, entries
from camelcards.infra.runtime import Transaction
from camelcards.projects import Project
from camelcards.schemas.paging import Page
from camelcards.schemas.players import JudgedClaim

NEWEST_FIRST = select(claims, entries.c.player).join(entries).order_by(claims.c.key.desc())


def claim_fields(row: AnyRow) -> dict[str, Any]:
    return row._asdict() | {"mistakes": row.mistakes or [], "pending": is_pending(row)}


def is_pending(row: AnyRow) -> bool:
    return not row.correct and row.mistakes is None


def pending_hints(rows: list[AnyRow]) -> list[WrongAnswer]:
    """Return the wrong answers that have no hint yet, oldest first. `rows` are newest first."""
    return [
        WrongAnswer(row.job_key, row.part, row.answer) for row in reversed(rows) if is_pending(row)
    ]


def list_claims(
    connection: Connection,
    project: Project,
    slug: str,
    player: str | None,
    limit: int,
    cursor: str | None,
) -> tuple[Page[JudgedClaim], list[WrongAnswer]]:
    """Return a page of claims, and the wrong answers on it that have no hint yet."""
    board = find_race(connection, project, slug)
    query = NEWEST_FIRST.where(entries.c.board_key == board.key)
    if player:
        query = query.where(entries.c.player == player)
    if board.freezes_at and not project.may_manage:
        query = query.where(claims.c.received_at < board.freezes_at)
    paginator = Paginator(query.order_by(None), [claims.c.key], descending=True)
    rows = list(paginator.rows(connection, limit + 1, cursor))
    # Wrong answers are hidden too, since one may be a near miss or another player's answer.
    withheld = {} if project.may_manage else {"answer": None}
    page = Page[JudgedClaim](
        items=[JudgedClaim(**claim_fields(row) | withheld) for row in rows[:limit]],
        next_cursor=paginator.next_cursor(rows, limit),
    )
    return page, pending_hints(rows[:limit])


def pardon(
    transaction: Transaction, project: Project, slug: str, claim_id: UUID, pardoned: bool = True
) -> JudgedClaim:
    """Pardon a wrong claim, which stays in the list but adds no penalty and uses up no try."""
    connection = transaction.connection
    board = lock_race(connection, project, slug)
    query = NEWEST_FIRST.where(entries.c.board_key == board.key, claims.c.id == claim_id)
    claim = connection.execute(query).first()
    if claim is None:
        raise NotFound("There is no such claim on this board.")
    if claim.correct:
        raise Conflict("claim_not_wrong", "Only a wrong claim can be pardoned.")
    connection.execute(update(claims).filter_by(key=claim.key).values(pardoned=pardoned))
    recount(connection, board, [claim.player])
    return JudgedClaim(**claim_fields(claim) | {"pardoned": pardoned})
