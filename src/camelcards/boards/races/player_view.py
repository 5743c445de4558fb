"""A race as one of its players sees it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import starmap

from sqlalchemy import bindparam

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import get_board
from camelcards.boards.races.claim_log import NEWEST_FIRST, claim_fields, pending_hints
from camelcards.boards.races.hints import WrongAnswer
from camelcards.boards.races.roster import Racer, TokenOwner
from camelcards.boards.races.rules import CountedClaim, progress_of, wrong_left
from camelcards.boards.standings import StandingsReader
from camelcards.infra.database.pagination import AnyRow
from camelcards.infra.database.tables import claims
from camelcards.infra.runtime import Runtime
from camelcards.projects import Project
from camelcards.schemas.players import REMARKS, MixUp, OwnClaim, PartProgress, Play

_CLAIMS_OF_RACERS = NEWEST_FIRST.where(claims.c.job_key.in_(bindparam("job_keys", expanding=True)))


def get_plays(
    runtime: Runtime, owners: Sequence[TokenOwner]
) -> list[tuple[Play, list[WrongAnswer]]]:
    """Return the view and pending hints of each of many players, since hundreds poll together."""
    job_keys = [each.racer.job_key for each in owners]
    boards, rows_of = {}, defaultdict(list)
    ranks: dict[int, int] = {}
    with runtime.database.reading() as connection:
        for board in {each.board for each in owners}:
            reader = Project(board.project_key, may_manage=False)
            boards[board] = get_board(connection, reader, board.slug)
            on_board = [each.racer.job_key for each in owners if each.board == board]
            ranks |= StandingsReader(connection, reader, board).ranks_of(on_board)
        for row in connection.execute(_CLAIMS_OF_RACERS, {"job_keys": job_keys}):
            rows_of[row.job_key].append(row)

    def play(racer: Racer, board: BoardRow) -> tuple[Play, list[WrongAnswer]]:
        rows = rows_of[racer.job_key]
        progress = progress_of(map(CountedClaim.of, rows))
        parts = [
            PartProgress(
                part=part, star=part in progress.stars, wrong_left=wrong_left(board, progress, part)
            )
            for part in (1, 2)
        ]
        return Play(
            board=boards[board],
            player=racer.player,
            stars=len(progress.stars),
            claims=[_own_claim(board, row) for row in rows],
            parts=parts,
            rank=ranks.get(racer.job_key),
        ), pending_hints(rows) if board.hints else []

    return list(starmap(play, owners))


def remark_on(board: BoardRow, mix_up: MixUp | None) -> str | None:
    """Return what to say of a mix-up. That a number answers the other part counts as a hint."""
    return REMARKS[mix_up] if mix_up and (board.hints or mix_up != "other_part") else None


def _own_claim(board: BoardRow, row: AnyRow) -> OwnClaim:
    remark = remark_on(board, row.mix_up)
    fields = claim_fields(row) | {"remark": remark, "explanations": row.explanations or []}
    if not board.hints:
        fields |= {"mistakes": [], "explanations": [], "pending": False}
    return OwnClaim(**fields | {"mix_up": remark and row.mix_up})
