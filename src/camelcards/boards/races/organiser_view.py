"""A race as its organiser sees it: each player's progress, and the common mistakes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from camelcards.boards.board_row import BoardRow
from camelcards.boards.periods import Phase, phase_of
from camelcards.boards.profiles import profiles_of
from camelcards.boards.races.claim_log import NEWEST_FIRST, is_pending, pending_hints
from camelcards.boards.races.hints import EXPLANATIONS, WrongAnswer
from camelcards.boards.races.roster import Racer, find_race, find_racer, racers_of, roster
from camelcards.boards.races.rules import CountedClaim, progress_of
from camelcards.infra.clock import now
from camelcards.infra.database.pagination import AnyRow
from camelcards.infra.database.tables import claims, entries
from camelcards.projects import Project
from camelcards.schemas.names import searchable

State = Literal["stuck", "not_started", "working", "unfinished", "finished", "banned"]

_STUCK_AFTER_WRONG_CLAIMS = 3
_STUCK_AFTER = timedelta(minutes=20)
_MAX_MISTAKES = 5
_MAX_RECENT_CLAIMS = 6
_MIX_UPS = {
    "other_part": "Their number is the answer to the other part.",
    "other_player": "Their number is the answer to another player's input.",
}


class ClaimSummary(NamedTuple):
    """A claim, with its mistakes as sentences such as "Their ranks start at 0"."""

    claim: AnyRow
    mistakes: list[str]
    pending: bool


class PlayerProgress(NamedTuple):
    """A racer's state, claims (newest first) and latest mistake in a part that is unsolved."""

    player: str
    state: State
    stars: list[int]
    wrong: int
    claims: list[ClaimSummary]
    stuck_reason: str | None
    mistake: str | None


class CommonMistake(NamedTuple):
    """A player has `moved_on` once they have the star of every part in which they made it."""

    mistake: str
    players: int
    moved_on: int


class Overview(NamedTuple):
    board: BoardRow
    phase: Phase
    players: list[PlayerProgress]
    mistakes: list[CommonMistake]
    recent: list[ClaimSummary]
    pending_hints: list[WrongAnswer]


def get_overview(
    connection: Connection, project: Project, slug: str, player: str | None = None
) -> Overview:
    """Return the overview of the whole race, or of one player in it."""
    board = find_race(connection, project, slug)
    query = NEWEST_FIRST.where(entries.c.board_key == board.key)
    if player is None:
        racers = racers_of(connection, board)
    else:
        racers = [find_racer(connection, project, slug, player)]
        query = query.where(claims.c.job_key == racers[0].job_key)
    rows = list(connection.execute(query))
    summaries = [ClaimSummary(row, list(_mistakes_of(row)), is_pending(row)) for row in rows]
    claims_of = defaultdict(list)
    for each in summaries:
        claims_of[each.claim.job_key].append(each)
    moment = now()
    banned = _banned(connection, project, racers)
    players = [
        _player_progress(board, racer, claims_of[racer.job_key], moment, racer.player in banned)
        for racer in racers
    ]
    wrong = [each for each in summaries if not (each.claim.correct or each.claim.player in banned)]
    return Overview(
        board,
        phase_of(board, moment),
        sorted(players, key=lambda each: searchable(each.player)),
        _common_mistakes([each for each in players if each.state != "banned"]),
        wrong[:_MAX_RECENT_CLAIMS],
        pending_hints(rows),
    )


def roster_without_banned(connection: Connection, project: Project, slug: str) -> list[Racer]:
    racers = roster(connection, project, slug)
    banned = _banned(connection, project, racers)
    return [racer for racer in racers if racer.player not in banned]


def _banned(connection: Connection, project: Project, racers: Sequence[Racer]) -> set[str]:
    profiles = profiles_of(connection, project.key, [racer.player for racer in racers])
    return {player for player, profile in profiles.items() if profile.banned}


def _mistakes_of(claim: AnyRow) -> Iterator[str]:
    if claim.mix_up:
        yield _MIX_UPS[claim.mix_up]
    elif claim.explanations:
        [best] = EXPLANATIONS.validate_python(claim.explanations[:1])
        for advice in best.advice[: 2 if best.together else 1]:
            yield re.sub(r"\byour\b", "their", re.sub(r"\bYour\b", "Their", advice.mistake))


def _player_progress(
    board: BoardRow, racer: Racer, summaries: list[ClaimSummary], moment: datetime, is_banned: bool
) -> PlayerProgress:
    stars, wrong = progress_of(CountedClaim.of(each.claim) for each in summaries)
    unsolved = {part: count for part, count in wrong.items() if part not in stars}
    state: State = "working" if unsolved else "finished"
    stuck_reason = None
    began = racer.started_at or (summaries[-1].claim.received_at if summaries else None)
    if is_banned:
        state = "banned"
    elif not began:
        state = "not_started"
    elif unsolved and phase_of(board, moment).window == "closed":
        state = "unfinished"
    elif unsolved:
        since = max(began, board.opens_at or began, *stars.values())
        if stuck_reason := _stuck_reason(board, unsolved, moment - since):
            state = "stuck"
    latest = next((each for each in summaries if each.claim.part in unsolved), None)
    mistake = " ".join(latest.mistakes) if latest else None
    return PlayerProgress(
        racer.player, state, sorted(stars), sum(wrong.values()), summaries, stuck_reason, mistake
    )


def _stuck_reason(
    board: BoardRow, unsolved: dict[int, int], without_a_star: timedelta
) -> str | None:
    part = max(unsolved, key=unsolved.__getitem__)
    if unsolved[part] >= board.max_wrong:
        return f"No tries left in part {part}"
    if unsolved[part] >= _STUCK_AFTER_WRONG_CLAIMS:
        return f"{unsolved[part]} wrong in part {part}"
    if without_a_star >= _STUCK_AFTER:
        return f"No star for {without_a_star // timedelta(minutes=1):,} minutes"
    return None


def _common_mistakes(players: Sequence[PlayerProgress]) -> list[CommonMistake]:
    """Return the commonest mistakes. A player counts once for each, however often they make it."""
    made: Counter[str] = Counter()
    moved_on: Counter[str] = Counter()
    for player in players:
        parts_of = defaultdict(set)
        for summary in player.claims:
            for mistake in summary.mistakes:
                parts_of[mistake].add(summary.claim.part)
        for mistake, parts in parts_of.items():
            made[mistake] += 1
            moved_on[mistake] += parts.issubset(player.stars)
    return [
        CommonMistake(mistake, count, moved_on[mistake])
        for mistake, count in made.most_common(_MAX_MISTAKES)
    ]
