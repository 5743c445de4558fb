"""An entry ties a job to a board and a player: an input that they sent, or that a race issued."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select

from camelcards.boards import winnings
from camelcards.boards.boards import lock_boards, owned_board, require_kind, require_open
from camelcards.boards.periods import counted_at
from camelcards.boards.profiles import PlayerBanned, banned_among, lock_players, profile_of
from camelcards.boards.races.roster import NameTaken, racers_of, require_unique_name
from camelcards.boards.races.rules import standing_of
from camelcards.boards.races.tokens import new_token
from camelcards.boards.standings_updates import replace_standings
from camelcards.errors import Conflict, NotFound
from camelcards.infra.database.rows import BoardRow, JobRow
from camelcards.infra.database.tables import boards, entries, jobs, players, standings
from camelcards.projects import Project
from camelcards.schemas.boards import Kind

MAX_JOINERS = 500


class Entry(NamedTuple):
    """`by` is how a racer was entered: by asking for their input, the roster or the join code."""

    kind: Kind
    slug: str
    player: str
    by: Literal["request", "roster", "code"] = "request"
    token: str | None = None


def entries_of(board: BoardRow, player: str) -> ColumnElement[bool]:
    return (entries.c.board_key == board.key) & (entries.c.player == player)


class EntryWriter:
    """Checks and stores the entries of submitted jobs. Their boards stay locked until commit."""

    def __init__(self, connection: Connection, wanted: Collection[tuple[Project, Entry]]) -> None:
        self._connection = connection
        players = {(project.key, entry.player) for project, entry in wanted}
        lock_players(connection, *players, shared=True)
        self._banned = banned_among(connection, players)
        self._boards = lock_boards(connection, (entry.slug for _, entry in wanted))
        self._entered: dict[UUID, Entry] = {}

    def board(self, project: Project, entry: Entry) -> BoardRow:
        board = owned_board(self._boards, project, entry.slug)
        require_kind(board, entry.kind)
        return board

    def check(self, project: Project, entry: Entry, received_at: datetime) -> UUID | None:
        """Raise if the board refuses the entry. Return the job's id if the racer has an input."""
        board = self.board(project, entry)
        # An organiser may still enrol a whole class. The banned player gets no standing.
        if entry.by != "roster" and (project.key, entry.player) in self._banned:
            raise PlayerBanned
        if entry.by == "request":
            require_open(board, received_at)
        if entry.kind != "race":
            return None
        just_entered = {id: each for id, each in self._entered.items() if each.slug == entry.slug}
        if entry.by == "code":
            require_joinable(board, received_at)
            self._require_name_and_room(board, entry.player, just_entered.values())
            return None
        issued = next((id for id, e in just_entered.items() if e.player == entry.player), None)
        query = select(jobs.c.id).join(entries).where(entries_of(board, entry.player))
        return issued or self._connection.scalar(query)

    def _require_name_and_room(
        self, board: BoardRow, name: str, just_entered: Collection[Entry]
    ) -> None:
        # Anyone may have the code, and would otherwise pass for the profile's owner.
        profile = profile_of(self._connection, board.project_key, name)
        if profile.display_name or profile.metadata:
            raise NameTaken
        racers = racers_of(self._connection, board)
        require_unique_name(name, [e.player for e in racers] + [e.player for e in just_entered])
        joiners = sum(each.joined_by_code for each in racers)
        if joiners + sum(each.by == "code" for each in just_entered) >= MAX_JOINERS:
            raise Conflict(
                "board_full",
                f"{MAX_JOINERS} players have joined, which is the limit."
                " The organiser can still add you.",
            )

    def add(self, entry: Entry, job: JobRow) -> JobRow:
        self._entered[job.id] = entry
        return job._replace(
            board=entry.slug,
            player=entry.player,
            restricted=entry.kind == "race",
            created_at=counted_at(self._boards[entry.slug], job.created_at),
        )

    def store(self, stored_jobs: Sequence[JobRow]) -> None:
        entered = [(job, self._entered[job.id]) for job in stored_jobs if job.board]
        rows = [
            {"job_key": job.key, "board_key": self._boards[entry.slug].key, "player": job.player}
            for job, entry in entered
        ]
        if rows:
            self._connection.execute(insert(entries), rows)
        racers = [(job, entry) for job, entry in entered if entry.kind == "race"]
        if racers:
            self._connection.execute(insert(players), [_new_racer(*each) for each in racers])
        for job, entry in racers:
            board = self._boards[entry.slug]
            row = standing_of(board, job.key, job.created_at, [])
            replace_standings(self._connection, board, entry.player, [row])


def _new_racer(job: JobRow, entry: Entry) -> dict[str, object]:
    return {
        "job_key": job.key,
        "token": entry.token or new_token(),
        "joined_by_code": entry.by == "code",
        "started_at": job.created_at if entry.by == "request" else None,
    }


def require_joinable(board: BoardRow | None, received_at: datetime) -> BoardRow:
    """A closed code gets the same error as a wrong one, so it does not reveal the race."""
    if not (board and board.joining) or (board.closes_at and received_at >= board.closes_at):
        raise NotFound("No race takes players with that code. Check it, or ask the organiser.")
    return board


def withdraw_entries(connection: Connection, locked_jobs: Iterable[JobRow]) -> None:
    """Call it before deleting jobs. If a player's ranked entry goes, their next one counts."""
    entered = {job.key: job for job in locked_jobs if job.board}
    if not (by_slug := lock_boards(connection, (job.board for job in entered.values()))):
        return
    # A deleted board's standings no longer matter, and its entries go with their jobs.
    entered = {key: job for key, job in entered.items() if job.board in by_slug}
    query = select(standings.c.job_key).where(standings.c.job_key.in_(entered))
    ranked = set(connection.scalars(query))
    # Delete the unranked entries first, so that `recount` cannot choose one of them.
    connection.execute(delete(entries).where(entries.c.job_key.in_(entered.keys() - ranked)))
    for key in sorted(ranked):
        board, player = by_slug[str(entered[key].board)], str(entered[key].player)
        if board.kind == "winnings":
            winnings.recount(connection, board, player, without=key)
        else:
            replace_standings(connection, board, player, [])
        connection.execute(delete(entries).filter_by(job_key=key))


def boards_entered(connection: Connection, project: Project, player: str) -> dict[str, Kind]:
    """Their kinds by slug, newest first."""
    has_entered = exists().where(entries.c.board_key == boards.c.key, entries.c.player == player)
    query = select(boards.c.slug, boards.c.kind).where(project.owns(boards), ~boards.c.deleted)
    return dict(connection.execute(query.where(has_entered).order_by(boards.c.key.desc())).all())
