"""How a race scores: each player has one entry, whose rows come from their claims."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, ClassVar

from sqlalchemy import ColumnElement, Connection, exists, func, insert, select

from camelcards.boards.board_row import BoardRow
from camelcards.boards.kind import BoardKind, Entry
from camelcards.boards.profiles import profile_of
from camelcards.boards.races.names import NameTaken, require_unique_name
from camelcards.boards.races.rules import CountedClaim, standing_rows, stars_and_seconds
from camelcards.boards.races.tokens import new_token
from camelcards.boards.standing_row import StandingRow
from camelcards.errors import Conflict
from camelcards.infra.database.tables import claims, entries, jobs, racers, standings

MAX_JOINERS = 500

_CLAIMS = select(claims.c.job_key, *claims.c[CountedClaim._fields]).join(entries)
_ISSUED = select(entries.c.player, jobs.c.key, jobs.c.created_at).join_from(entries, jobs)


class Race(BoardKind):
    defaults: ClassVar = {
        "max_wrong": 10,
        "penalty_seconds": 60,
        "hints": False,
        "freezes_at": None,
        "joining": False,
    }
    scoring_settings = ("opens_at", "penalty_seconds", "freezes_at")
    rankings = ("race",)
    issues_inputs = True
    has_histogram = False

    def rows_of_entries(
        self, connection: Connection, board: BoardRow, which: ColumnElement[bool]
    ) -> list[StandingRow]:
        claims_of = defaultdict(list)
        for job_key, *claim in connection.execute(_CLAIMS.where(which)):
            claims_of[job_key].append(CountedClaim(*claim))
        return [
            row
            for player, job_key, issued_at in connection.execute(_ISSUED.where(which))
            for row in standing_rows(board, player, job_key, issued_at, claims_of[job_key])
        ]

    def combine(self, board: BoardRow, rows: Sequence[StandingRow]) -> StandingRow:
        [only] = rows
        return only

    def describe(self, row: StandingRow) -> dict[str, Any]:
        stars, seconds = stars_and_seconds(row.result)
        return {"stars": stars, "seconds": seconds, "wrong": row.wrong}

    def admit(
        self, connection: Connection, board: BoardRow, entry: Entry, unstored: Iterable[Entry]
    ) -> None:
        if entry.by == "code":
            _require_name_and_room(connection, board, entry.player, unstored)

    def store(self, connection: Connection, entered: Sequence[tuple[int, datetime, Entry]]) -> None:
        rows = [
            {
                "job_key": job_key,
                "token": entry.token or new_token(),
                "joined_by_code": entry.by == "code",
                "started_at": issued_at if entry.by == "request" else None,
            }
            for job_key, issued_at, entry in entered
        ]
        connection.execute(insert(racers), rows)

    def star_times(
        self, connection: Connection, board: BoardRow, before: datetime | None
    ) -> dict[int, list[datetime]]:
        won_at = func.min(claims.c.received_at)
        query = select(claims.c.part, won_at).join(entries).order_by(won_at)
        # A banned racer has no standing.
        is_ranked = exists().where(standings.c.job_key == claims.c.job_key)
        query = query.where(entries.c.board_key == board.key, claims.c.correct, is_ranked)
        if before:
            query = query.where(claims.c.received_at < before)
        won = connection.execute(query.group_by(claims.c.job_key, claims.c.part)).all()
        return {part: [time for its_part, time in won if its_part == part] for part in (1, 2)}


def _require_name_and_room(
    connection: Connection, board: BoardRow, name: str, unstored: Iterable[Entry]
) -> None:
    # Anyone may have the code, and would otherwise pass for the profile's owner.
    profile = profile_of(connection, board.project_key, name)
    if profile.display_name or profile.metadata:
        raise NameTaken
    roster = select(entries.c.player, racers.c.joined_by_code).join_from(entries, racers)
    by_code = dict(connection.execute(roster.where(entries.c.board_key == board.key)).all())
    by_code |= {each.player: each.by == "code" for each in unstored}
    require_unique_name(connection, board.project_key, name, by_code)
    if sum(by_code.values()) >= MAX_JOINERS:
        raise Conflict(
            "board_full",
            f"{MAX_JOINERS} players have joined, which is the limit."
            " The organiser can still add you.",
        )
