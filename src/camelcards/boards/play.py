"""A race as one of its players sees it."""

from sqlalchemy import Connection, bindparam

from camelcards.boards.boards import get_board
from camelcards.boards.claim_log import NEWEST_FIRST, ClaimRow, claim_fields, open_cases
from camelcards.boards.diagnoses import Case
from camelcards.boards.players import Racer
from camelcards.boards.races import Judged, progress_of
from camelcards.boards.standings import public_standing
from camelcards.projects import Project
from camelcards.schemas.players import REMARKS, MixUp, OwnClaim, PartProgress, Play
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import claims

_THEIRS = NEWEST_FIRST.where(claims.c.job_key == bindparam("racer"))


def get_play(
    connection: Connection, project: Project, board: BoardRow, racer: Racer
) -> tuple[Play, list[Case]]:
    """With those of their claims whose hints are still to come."""
    place, _ = public_standing(connection, board, racer.player)
    rows = list(connection.execute(_THEIRS, {"racer": racer.job_key}))
    stars, wrong = progress_of(map(Judged.of, rows))
    parts = [
        PartProgress(part=part, star=part in stars, wrong_left=max(board.max_wrong - count, 0))
        for part, count in wrong.items()
    ]
    play = Play(
        board=get_board(connection, project, board.slug),
        player=racer.player,
        stars=len(stars),
        claims=[_own_claim(board, row) for row in rows],
        parts=parts,
        rank=place.rank if place else None,
    )
    return play, open_cases(rows) if board.hints else []


def remark_on(board: BoardRow, mix_up: MixUp | None) -> str | None:
    """That a number belongs to the other part is a hint, and given only with hints on."""
    return REMARKS[mix_up] if mix_up and (board.hints or mix_up != "other_part") else None


def _own_claim(board: BoardRow, row: ClaimRow) -> OwnClaim:
    remark = remark_on(board, row.mix_up)
    fields = claim_fields(row) | {"remark": remark, "explanations": row.explanations or []}
    if not board.hints:
        fields |= {"mistakes": [], "explanations": [], "pending": False}
    return OwnClaim(**fields | {"mix_up": remark and row.mix_up})
