"""An entry ties a job to a board and a player: an input that they sent, or that a race issued."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, bindparam, delete, select

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import lock_boards, owned_board, require_joinable, require_open
from camelcards.boards.kind import Entry
from camelcards.boards.kinds import kind_of, require_kind
from camelcards.boards.profiles import PlayerBanned, banned_among, lock_players
from camelcards.boards.standings_updates import add_to_standings, recount
from camelcards.infra.database.bulk import in_array, insert_rows
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import entries, jobs, standings
from camelcards.projects import Project

_JOB_ID = select(jobs.c.id).where(jobs.c.key == entries.c.job_key).scalar_subquery()
_JOB_IDS = select(entries.c.player, _JOB_ID).where(
    entries.c.board_key == bindparam("board"), in_array(entries.c.player, "players")
)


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
        self._unstored: defaultdict[str, dict[UUID, Entry]] = defaultdict(dict)
        self._issued = _issued_jobs(
            connection, self._boards.values(), [e.player for _, e in wanted]
        )

    def board(self, project: Project, entry: Entry) -> BoardRow:
        board = owned_board(self._boards, project, entry.slug)
        require_kind(board, entry.kind)
        return board

    def check(self, project: Project, entry: Entry, received_at: datetime) -> UUID | None:
        """Raise if the board refuses the entry. Return the job's id if it was made earlier."""
        board = self.board(project, entry)
        # An organiser may still enrol a whole class. The banned player gets no standing.
        if entry.by != "roster" and (project.key, entry.player) in self._banned:
            raise PlayerBanned
        if entry.by == "request":
            require_open(board, received_at)
        elif entry.by == "code":
            require_joinable(board, received_at)
        kind_of(board).admit(self._connection, board, entry, self._unstored[entry.slug].values())
        return self._issued.get((entry.slug, entry.player))

    def add(self, entry: Entry, job: JobRow) -> JobRow:
        """Remember a checked entry, and return its job as it should be stored."""
        board = self._boards[entry.slug]
        self._unstored[entry.slug][job.id] = entry
        if kind_of(board).issues_inputs:
            self._issued[entry.slug, entry.player] = job.id
        return job._replace(
            board=entry.slug,
            player=entry.player,
            restricted=kind_of(board).issues_inputs,
        )

    def store(self, stored_jobs: Sequence[JobRow]) -> None:
        for slug, new in _by_board(stored_jobs).items():
            board, entry_of = self._boards[slug], self._unstored[slug]
            rows = [{"job_key": j.key, "board_key": board.key, "player": j.player} for j in new]
            insert_rows(self._connection, entries, rows)
            kind = kind_of(board)
            kind.store(self._connection, [(j.key, j.created_at, entry_of[j.id]) for j in new])
            if kind.issues_inputs:
                add_to_standings(self._connection, board, [job.key for job in new])


def _issued_jobs(
    connection: Connection, boards: Iterable[BoardRow], players: Collection[str]
) -> dict[tuple[str, str], UUID]:
    """Return the ids of the jobs that these boards have issued, by slug and player."""
    return {
        (board.slug, player): job_id
        for board in boards
        if kind_of(board).issues_inputs
        for player, job_id in connection.execute(_JOB_IDS, {"board": board.key, "players": players})
    }


def rank_entries(
    connection: Connection, locked_boards: Iterable[BoardRow], scored_jobs: Iterable[JobRow]
) -> None:
    """Add the jobs that a worker has scored to the standings of their boards."""
    jobs_of = _by_board(scored_jobs)
    for board in locked_boards:
        add_to_standings(connection, board, [job.key for job in jobs_of[board.slug]])


def withdraw_entries(connection: Connection, locked_jobs: Iterable[JobRow]) -> None:
    """Take jobs that are about to be deleted off their boards. A player's other entries count."""
    jobs_of = _by_board(locked_jobs)
    # This leaves out deleted boards, whose standings no longer matter.
    for slug, board in lock_boards(connection, jobs_of).items():
        keys = {job.key for job in jobs_of[slug]}
        # Every entry is part of a sum. Elsewhere only the ranked ones matter.
        counted = entries if board.keep == "sum" else standings
        if players := set(
            connection.scalars(select(counted.c.player).where(counted.c.job_key.in_(keys)))
        ):
            recount(connection, board, players, without=keys)
        connection.execute(delete(entries).where(entries.c.job_key.in_(keys)))


def _by_board(rows: Iterable[JobRow]) -> dict[str, list[JobRow]]:
    jobs_of = defaultdict(list)
    for job in rows:
        if job.board:
            jobs_of[job.board].append(job)
    return jobs_of
