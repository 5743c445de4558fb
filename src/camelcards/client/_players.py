"""The client's methods for a race's players, and the client of one player."""

import re
from collections.abc import Iterable, Iterator
from uuid import UUID, uuid4

from camelcards.client._base import BaseClient, path_of
from camelcards.client._transport import WAIT_STEP_SECONDS, ClientError, Transport, is_service_url
from camelcards.schemas.paging import Page
from camelcards.schemas.players import MAX_NEW_PLAYERS, JudgedClaim, OwnVerdict, Play, PlayerLink

_LINK = re.compile(
    r"(?P<scheme>https?://)?(?P<service>\S+)/play/(?P<token>[A-Za-z0-9]+)([/?#]\S*)?"
)


class PlayerMethods(BaseClient):
    def add_players(self, slug: str, players: Iterable[str]) -> list[PlayerLink]:
        """Enter players in a race, even before its start. Each has the same link at every call."""
        if isinstance(players, str):
            raise TypeError("players should be a list of names")
        names, path = list(dict.fromkeys(players)), path_of("boards", slug, "players")
        links = []
        for start in range(0, len(names), MAX_NEW_PLAYERS):
            sent = {"players": names[start : start + MAX_NEW_PLAYERS]}
            links += self._transport.fetch(Page[PlayerLink], "POST", path, json=sent).items
        return links

    def players(self, slug: str) -> Iterator[PlayerLink]:
        return self._paginate(Page[PlayerLink], path_of("boards", slug, "players"))

    def reset_player(self, slug: str, player: str) -> PlayerLink:
        """Give a player a new link. The old one stops working."""
        path = path_of("boards", slug, "players", "reset")
        return self._transport.fetch(PlayerLink, "POST", path, params={"player": player})

    def claims(self, slug: str, *, player: str | None = None) -> Iterator[JudgedClaim]:
        """Yield the claims, newest first."""
        return self._paginate(Page[JudgedClaim], path_of("boards", slug, "claims"), player=player)

    def pardon(self, slug: str, claim_id: UUID | str) -> JudgedClaim:
        path = path_of("boards", slug, "claims", claim_id, "pardon")
        return self._transport.fetch(JudgedClaim, "POST", path)

    def unpardon(self, slug: str, claim_id: UUID | str) -> JudgedClaim:
        """Undo a pardon, so that the claim counts again."""
        path = path_of("boards", slug, "claims", claim_id, "pardon")
        return self._transport.fetch(JudgedClaim, "DELETE", path)

    def join(self, code: str, player: str) -> PlayerLink:
        """Enter a race with its join code. This needs no key."""
        sent = {"code": code, "player": player}
        return self._transport.fetch(PlayerLink, "POST", "/v1/join", json=sent)


class PlayerClient(BaseClient):
    """One player's side of a race. Their link is all that it needs."""

    def __init__(self, link: str, *, retry_seconds: float = 120) -> None:
        parts = _LINK.fullmatch(link.strip())
        service = (parts["scheme"] or "http://") + parts["service"] if parts else ""
        if not (parts and is_service_url(service)):
            raise ClientError("That is not a player's link, which is like http://HOST/play/TOKEN.")
        self._transport = Transport(service, parts["token"], retry_seconds)

    def play(self, *, wait: float = 0) -> Play:
        """Return the race, and the player's stars and claims. `wait` is for hints still to come."""
        params = {"wait": min(wait, WAIT_STEP_SECONDS)}
        return self._transport.fetch(Play, "GET", "/v1/play", params=params)

    def input(self) -> str:
        return self._transport.send("GET", "/v1/play/input").text

    def claim(self, *, part: int, answer: int, wait: float = 0) -> OwnVerdict:
        """Claim an answer. `wait` is how long to wait for the hint on a wrong one."""
        return self._transport.fetch(
            OwnVerdict,
            "POST",
            "/v1/play/claims",
            # A repeated claim costs nothing anyway. The key lets the transport retry it.
            idempotency_key=str(uuid4()),
            params={"wait": min(wait, WAIT_STEP_SECONDS)},
            json={"part": part, "answer": answer},
        )
