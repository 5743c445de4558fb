"""An entry ties a job to a board and a player: an input that they sent, or that a race issued."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from camelcards.boards import races, winnings
from camelcards.boards.boards import (
    NoSuchPlayer,
    lock_board,
    lock_boards,
    lock_named_boards,
    require_kind,
    require_open,
)
from camelcards.boards.placing import replace_places
from camelcards.boards.players import racers_of, require_unlike
from camelcards.boards.tokens import new_token
from camelcards.errors import Conflict, NotFound
from camelcards.projects import Project
from camelcards.schemas.boards import Kind
from camelcards.storage.rows import BoardRow, JobRow
from camelcards.storage.tables import entries, jobs, players

MAX_JOINERS = 500


class Entry(NamedTuple):
    """A racer comes `by` a request for their input, the organiser's roster, or the join code."""

    kind: Kind
    slug: str
    player: str
    by: Literal["request", "roster", "code"] = "request"
    token: str | None = None


def entries_of(board: BoardRow, player: str) -> ColumnElement[bool]:
    return (entries.c.board_key == board.key) & (entries.c.player == player)


class Enrolment:
    """The boards' part in accepting some jobs. It holds their boards until the commit."""

    def __init__(self, connection: Connection, wanted: Iterable[Entry | None]) -> None:
        self._connection = connection
        self._find = lock_named_boards(connection, (entry.slug for entry in wanted if entry))
        self._entered: dict[UUID, Entry] = {}
        self._boards: dict[str, BoardRow] = {}

    def board(self, project: Project, entry: Entry) -> BoardRow:
        board = self._find(project, entry.slug)
        require_kind(board, entry.kind)
        return board

    def admit(self, project: Project, entry: Entry, received_at: datetime) -> UUID | None:
        """Raise if the board takes no such entry. Return the input's job if a racer has one."""
        board = self.board(project, entry)
        self._boards[entry.slug] = board
        if entry.by == "request":
            require_open(board, received_at)
        if entry.kind != "race":
            return None
        just_entered = {id: each for id, each in self._entered.items() if each.slug == entry.slug}
        if entry.by == "code":
            require_joinable(board, received_at)
            self._require_room(board, entry.player, just_entered.values())
            return None
        issued = next((id for id, e in just_entered.items() if e.player == entry.player), None)
        theirs = select(jobs.c.id).join(entries).where(entries_of(board, entry.player))
        return issued or self._connection.scalar(theirs)

    def _require_room(self, board: BoardRow, name: str, just_entered: Collection[Entry]) -> None:
        racers = racers_of(self._connection, board)
        require_unlike(name, [e.player for e in racers] + [e.player for e in just_entered])
        joiners = sum(each.joined_by_code for each in racers)
        if joiners + sum(each.by == "code" for each in just_entered) >= MAX_JOINERS:
            raise Conflict(
                "board_full",
                f"{MAX_JOINERS} players have joined, which is the limit."
                " The organiser can still add you.",
            )

    def enter(self, entry: Entry, job: JobRow) -> JobRow:
        self._entered[job.id] = entry
        board = self._boards[entry.slug]
        return job._replace(
            board_key=board.key, board=board.slug, board_kind=board.kind, player=entry.player
        )

    def store(self, stored_jobs: Sequence[JobRow]) -> None:
        entered = [(job, self._entered[job.id]) for job in stored_jobs if job.board_key]
        rows = [
            {"job_key": j.key, "board_key": j.board_key, "player": j.player} for j, _ in entered
        ]
        if rows:
            self._connection.execute(insert(entries), rows)
        racers = [(job, entry) for job, entry in entered if entry.kind == "race"]
        if racers:
            self._connection.execute(insert(players), [_new_racer(*each) for each in racers])
        for job, entry in racers:
            board = self._boards[entry.slug]
            place = races.place_of(board, job.key, job.created_at, [])
            replace_places(self._connection, board, entry.player, [place])


def _new_racer(job: JobRow, entry: Entry) -> dict[str, object]:
    return {
        "job_key": job.key,
        "token": entry.token or new_token(),
        "joined_by_code": entry.by == "code",
        "started_at": job.created_at if entry.by == "request" else None,
    }


def require_joinable(board: BoardRow | None, received_at: datetime) -> BoardRow:
    """A closed code is refused just as a wrong one."""
    if not (board and board.joining) or (board.closes_at and received_at >= board.closes_at):
        raise NotFound("No race takes players with that code. Check it, or ask the organiser.")
    return board


def withdraw(connection: Connection, locked_job: JobRow) -> None:
    """Before a job is deleted. If it is an entry, its player falls back to their next."""
    for board in lock_boards(connection, [locked_job.board_key]):
        if board.kind == "winnings" and locked_job.player:
            winnings.recount(connection, board, locked_job.player, without=locked_job.key)
        else:
            raise Conflict(
                "job_in_race",
                f"The job is a player's input in the race {board.slug}."
                " Take the player off that board first.",
            )


def remove_player(connection: Connection, project: Project, slug: str, player: str) -> None:
    """Unfinished entries go too, or the player would be back when one finished."""
    board = lock_board(connection, project, slug)
    replace_places(connection, board, player, [])
    theirs = delete(entries).where(entries_of(board, player))
    if not connection.execute(theirs).rowcount:
        raise NoSuchPlayer
