"""The client's methods for boards."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from itertools import islice
from tempfile import TemporaryFile
from typing import TypedDict, Unpack
from uuid import uuid4

from pydantic_core import to_jsonable_python

from camelcards.client._base import BaseClient, path_of
from camelcards.client._transport import ServiceError
from camelcards.schemas.boards import (
    Board,
    EntryJob,
    Keep,
    Kind,
    PeriodSummary,
    RaceRow,
    Reset,
    Standings,
    Verdict,
    WinningsRow,
)
from camelcards.schemas.metadata import as_parameters
from camelcards.schemas.paging import MAX_LIMIT, Page
from camelcards.schemas.profiles import PlayerExport, PlayerSummary, Profile


class _BoardSettings(TypedDict, total=False):
    title: str | None
    public: bool | None
    opens_at: datetime | None
    closes_at: datetime | None
    max_wrong: int | None
    penalty_seconds: int | None
    hints: bool | None
    freezes_at: datetime | None
    joining: bool | None


class _ProfileChanges(TypedDict, total=False):
    display_name: str | None
    metadata: dict[str, str] | None
    banned: bool


class BoardMethods(BaseClient):
    def create_board(
        self,
        slug: str,
        *,
        kind: Kind,
        keep: Keep | None = None,
        reset: Reset | None = None,
        time_zone: str | None = None,
        **settings: Unpack[_BoardSettings],
    ) -> Board:
        fixed = {"slug": slug, "kind": kind, "keep": keep, "reset": reset, "time_zone": time_zone}
        sent = to_jsonable_python({k: v for k, v in (fixed | settings).items() if v is not None})
        return self._transport.fetch(
            Board, "POST", "/v1/boards", idempotency_key=str(uuid4()), json=sent
        )

    def boards(self) -> Iterator[Board]:
        """Yield the boards, newest first."""
        return self._paginate(Page[Board], "/v1/boards")

    def board(self, slug: str) -> Board:
        return self._transport.fetch(Board, "GET", path_of("boards", slug))

    def update_board(self, slug: str, **changes: Unpack[_BoardSettings]) -> Board:
        """Change the settings that are given. None puts one back to its default."""
        sent = to_jsonable_python(changes)
        return self._transport.fetch(Board, "PATCH", path_of("boards", slug), json=sent)

    def delete_board(self, slug: str) -> None:
        self._transport.send("DELETE", path_of("boards", slug))

    def enter(
        self,
        slug: str,
        player: str,
        content: str | bytes,
        *,
        name: str | None = None,
        metadata: Mapping[str, str] | None = None,
        wait: float = 0,
        idempotency_key: str | None = None,
    ) -> EntryJob:
        """Queue an input as `submit` does, and count it for a player on a winnings board.

        If it succeeds within `wait`, its `standing` has the player's ranks.
        """
        params = {"player": player, "name": name, **as_parameters(metadata or {})}
        path, key = path_of("boards", slug, "entries"), idempotency_key or str(uuid4())
        job = self._submit(EntryJob, path, content, params, wait, key)
        if job.answers and "standing" not in job.model_fields_set:
            # It finished after the first reply. Repeating the request gives its standing.
            job = self._submit(EntryJob, path, content, params, 0, key)
        return job

    def race_input(self, slug: str, player: str) -> str:
        """Return the player's own input. The first call enters them in the race."""
        path = path_of("boards", slug, "inputs")
        return self._transport.send("POST", path, params={"player": player}).text

    def claim(
        self, slug: str, player: str, *, part: int, answer: int, idempotency_key: str | None = None
    ) -> Verdict:
        sent = {"player": player, "part": part, "answer": answer}
        path, key = path_of("boards", slug, "claims"), idempotency_key or str(uuid4())
        return self._transport.fetch(Verdict, "POST", path, idempotency_key=key, json=sent)

    def standings(
        self,
        slug: str,
        *,
        part: int = 1,
        search: str | None = None,
        at: date | datetime | None = None,
        limit: int | None = None,
    ) -> Iterator[WinningsRow | RaceRow]:
        """Yield the rows, best first. For winnings, `part` chooses the total and `at` the period.

        Without `search`, all the rows are of one moment. A date is read in the board's time zone.
        """
        path = path_of("boards", slug, "standings")
        params = {"part": part, "at": at and at.isoformat()}
        if search:
            yield from islice(self._paginate(Standings, path, search=search, **params), limit)
            return
        size = {"limit": min(limit or MAX_LIMIT, MAX_LIMIT)}
        page = self._transport.fetch(Standings, "GET", path, params=params | size)
        if page.next_cursor is None or len(page.items) == limit:
            yield from page.items[:limit]
            return
        # Players move between pages, so a longer board comes from its CSV. That is saved first,
        # because the service hangs up on a reader who pauses.
        with TemporaryFile() as file:
            file.writelines(self._transport.download(f"{path}.csv", params | {"verbatim": True}))
            file.seek(0)
            for cells in islice(csv.DictReader(map(bytes.decode, file)), limit):
                fields = {name: cell or None for name, cell in cells.items()}
                metadata = json.loads(cells.get("metadata", "{}"))
                yield type(page.items[0]).model_validate(fields | {"metadata": metadata})

    def standings_around(
        self,
        slug: str,
        player: str,
        *,
        part: int = 1,
        limit: int = 11,
        at: date | datetime | None = None,
    ) -> list[WinningsRow | RaceRow]:
        path = path_of("boards", slug, "standings")
        params = {"part": part, "around": player, "limit": limit, "at": at and at.isoformat()}
        return self._transport.fetch(Standings, "GET", path, params=params).items

    def standings_page(
        self,
        slug: str,
        *,
        players: Iterable[str] | None = None,
        part: int = 1,
        at: date | datetime | None = None,
    ) -> Standings:
        """Return 100 rows, or those of up to 200 `players`, with `player_count` and `final`."""
        if isinstance(players, str):
            raise TypeError("players should be a list of names")
        wanted = None if players is None else list(players)
        params = {"part": part, "players": wanted, "at": at and at.isoformat()}
        path = path_of("boards", slug, "standings")
        page = self._transport.fetch(Standings, "GET", path, params=params)
        # A query cannot hold an empty list, so the service has answered for everyone.
        return page.model_copy(update={"items": [], "next_cursor": None}) if wanted == [] else page

    def periods(self, slug: str) -> Iterator[PeriodSummary]:
        """Yield the board's periods that have players, newest first."""
        return self._paginate(Page[PeriodSummary], path_of("boards", slug, "periods"))

    def player(self, player: str, *, part: int = 1) -> PlayerSummary:
        """Return a player's profile, and their row on each board that they are on."""
        params = {"player": player, "part": part}
        return self._transport.fetch(PlayerSummary, "GET", path_of("players"), params=params)

    def update_player(self, player: str, **changes: Unpack[_ProfileChanges]) -> Profile:
        """Change the fields that are given. None removes the display name or the metadata."""
        path, sent = path_of("players"), to_jsonable_python(changes)
        return self._transport.fetch(Profile, "PATCH", path, params={"player": player}, json=sent)

    def banned_players(self) -> Iterator[Profile]:
        return self._paginate(Page[Profile], path_of("players", "banned"))

    def export_player(self, player: str) -> PlayerExport:
        """Return all that erasing a player would delete, with the input of each of their jobs."""
        path = path_of("players", "export")
        return self._transport.fetch(PlayerExport, "GET", path, params={"player": player})

    def erase_player(self, player: str) -> bool:
        """Erase their profile, standings, claims, links, jobs and events. False if unknown."""
        try:
            self._transport.send("DELETE", path_of("players"), params={"player": player})
        except ServiceError as error:
            if error.code != "not_found":
                raise
            return False
        return True

    def remove_player(self, slug: str, player: str) -> None:
        path = path_of("boards", slug, "standings")
        self._transport.send("DELETE", path, params={"player": player})
