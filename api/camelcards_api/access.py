"""Who may come in. Every address is closed unless it is listed here."""

import base64
import hashlib
import hmac
import ipaddress
import re
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request

from camelcards.boards.lookup import is_public
from camelcards.errors import Forbidden, Unauthorized
from camelcards.resources.names import SLUG
from camelcards_api.backend import Backend

OPEN_PATHS = re.compile(r"/healthz|/readyz|/openapi\.json|/docs|/static/[\w.-]+")
_OPEN_IF_PUBLIC = re.compile(rf"/boards/({SLUG})|/v1/boards/({SLUG})/standings(?:\.csv)?")
_SAFE_METHODS = ("GET", "HEAD")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")


class Doorkeeper:
    def __init__(self, backend: Backend, allow_anonymous: bool) -> None:
        settings = backend.service.settings
        self._backend = backend
        self._key_hashes = [_hash(key.encode()) for key in settings.api_keys]
        self._allowed_hosts = settings.allowed_hosts
        self._allow_anonymous = allow_anonymous

    async def admit(self, request: Request) -> str | None:
        """Raise, or return a name for the caller's key that does not give the key away."""
        if not self._key_hashes:
            self._check_host(request.headers.get("host", ""))
        _check_origin(request)
        if not self._key_hashes:
            return "anonymous"
        if caller := self._identify(request.headers.get("authorization", "")):
            return caller
        if request.method in _SAFE_METHODS and await self._is_open(request.scope["path"]):
            return None
        raise Unauthorized

    async def _is_open(self, path: str) -> bool:
        if board := _OPEN_IF_PUBLIC.fullmatch(path):
            return await self._backend.read(is_public, board[1] or board[2])
        return bool(OPEN_PATHS.fullmatch(path))

    def _check_host(self, header: str) -> None:
        # Another site can point its own name at this machine. The browser then lets its scripts
        # read our replies, and only the Host header shows it.
        host = re.sub(r":[0-9]*$", "", header.lower()).strip("[]")
        if self._allowed_hosts:
            allowed = host in self._allowed_hosts
        else:
            allowed = self._allow_anonymous or is_loopback(host)
        if not allowed:
            raise Forbidden(
                "host_not_allowed",
                "Without API keys the service answers only to CAMELCARDS_ALLOWED_HOSTS,"
                " by default the loopback names.",
            )

    def _identify(self, authorization: str) -> str | None:
        scheme, _, credentials = authorization.partition(" ")
        offered = b""
        if scheme.lower() == "bearer":
            offered = credentials.strip().encode()
        elif scheme.lower() == "basic":
            with suppress(ValueError):
                offered = base64.b64decode(credentials).partition(b":")[2]
        # Hashes are all one length, and all are compared, so the time taken tells nothing.
        offered_hash = _hash(offered)
        matches = [hmac.compare_digest(offered_hash, key) for key in self._key_hashes]
        return offered_hash.hex() if any(matches) else None


def _check_origin(request: Request) -> None:
    """Refuse what a page of another site makes a browser send. Following a link is allowed."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    # The browser's own word holds even behind a proxy that rewrites Host.
    if site == "same-origin":
        return
    from_elsewhere = site not in (None, "none") and request.method not in _SAFE_METHODS
    if from_elsewhere or (origin and _authority(origin) != request.headers.get("host", "").lower()):
        raise Forbidden("cross_site_request", "Pages of other sites may not use this service.")


def _authority(origin: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(origin).netloc.lower() or None
    return None


def _hash(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
