"""Read `CAMELCARDS_BROKER_URL` once, so that Celery and redis-py reach the same Redis.

kombu cannot be given the documented forms as they are: it cuts a password at a semicolon, trusts
any certificate, and takes Sentinel's options only in code.
"""

import re
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import SplitResult, quote, unquote, urlsplit

_FORMS = (
    "should be redis://HOST:PORT/NUMBER, rediss://... for TLS, redis+socket:///PATH, or"
    " sentinel://HOST:PORT;sentinel://HOST:PORT/NUMBER?master_name=NAME"
)
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_SOCKET_SCHEMES = ("redis+socket", "unix")
_OPTIONS_BY_SCHEME = {
    "redis": (),
    "rediss": _TLS_OPTIONS,
    "sentinel": ("master_name", "sentinel_username", "sentinel_password", "ssl", *_TLS_OPTIONS),
    **dict.fromkeys(_SOCKET_SCHEMES, ("virtual_host", "db")),
}
# Only before a scheme, because a password may hold a semicolon.
_BETWEEN_SERVERS = re.compile(r"\s*;\s*(?=[\w+]+://)")


@dataclass(frozen=True)
class BrokerURL:
    # Redis itself, or its sentinels if there is a `master_name`. Empty for a socket.
    servers: list[tuple[str, int]]
    socket_path: str | None
    db: int
    username: str | None
    password: str | None = field(repr=False)
    # As redis-py's keyword arguments. Empty without TLS.
    tls: dict[str, Any]
    master_name: str | None
    sentinel_username: str | None
    sentinel_password: str | None = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the URL, or raise a ValueError whose message repeats no part of it."""
        urls = [_split(part) for part in _BETWEEN_SERVERS.split(text.strip().removesuffix(";"))]
        scheme = urls[0].scheme
        if len(urls) > 1 and {url.scheme for url in urls} != {"sentinel"}:
            raise ValueError("should name one server, or else only sentinels")
        options = _read_options(urls)
        if scheme == "sentinel" and "master_name" not in options:
            raise ValueError("should end in ?master_name=NAME, as the sentinels call the master")

        is_socket = scheme in _SOCKET_SCHEMES
        numbers = [options.get("virtual_host"), options.get("db")]
        numbers += [url.path.removeprefix("/") for url in urls if not is_socket]
        number = _only("database number", numbers) or "0"
        if not re.fullmatch("[0-9]+", number):
            raise ValueError(_FORMS)
        default_port = 26379 if scheme == "sentinel" else 6379
        return cls(
            servers=[(url.hostname, url.port or default_port) for url in urls if url.hostname],
            socket_path=unquote(urls[0].path) if is_socket else None,
            db=int(number),
            username=_only("user", [unquote(url.username or "") for url in urls]),
            password=_only("password", [unquote(url.password or "") for url in urls]),
            tls=_read_tls(scheme, options),
            master_name=options.get("master_name"),
            sentinel_username=options.get("sentinel_username"),
            sentinel_password=options.get("sentinel_password"),
        )

    @property
    def location(self) -> str:
        """Return the URL without its login, to show to people."""
        return self._render(login="")

    @property
    def for_celery(self) -> str:
        """Return kombu's URL. Each sentinel has the login and database, since kombu reads any."""
        login = f"{quote(self.username or '', safe='')}:{quote(self.password or '', safe='')}@"
        return self._render(login if self.username or self.password else "")

    def _render(self, login: str) -> str:
        if self.socket_path:
            return f"redis+socket://{login}{quote(self.socket_path)}?virtual_host={self.db}"
        scheme = "sentinel" if self.master_name else "rediss" if self.tls else "redis"
        hosts = ((f"[{host}]" if ":" in host else host, port) for host, port in self.servers)
        return ";".join(f"{scheme}://{login}{host}:{port}/{self.db}" for host, port in hosts)


def _split(text: str) -> SplitResult:
    try:
        url = urlsplit(text)
        if url.scheme in _SOCKET_SCHEMES:
            has_address = not url.hostname and url.port is None and re.match("/.", url.path)
        else:
            has_address = url.port != 0 and re.fullmatch(r"[^\s,;]+", url.hostname or "")
    except ValueError:
        raise ValueError(_FORMS) from None
    if url.scheme not in _OPTIONS_BY_SCHEME or not has_address or url.fragment:
        raise ValueError(_FORMS)
    return url


def _read_options(urls: list[SplitResult]) -> dict[str, str]:
    scheme = urls[0].scheme
    known = _OPTIONS_BY_SCHEME[scheme]
    # Not `parse_qsl`, which would turn the + of a password into a space.
    pairs = [pair.partition("=") for url in urls for pair in url.query.split("&") if pair]
    if any(name not in known for name, _, _ in pairs):
        but = f" but {', '.join(known)}" if known else ""
        raise ValueError(f"with {scheme}://, should have no options{but}")
    return {
        option: value
        for option in known
        if (value := _only(option, [unquote(value) for name, _, value in pairs if name == option]))
    }


def _read_tls(scheme: str, options: dict[str, str]) -> dict[str, Any]:
    files = {name: options[name] for name in _TLS_OPTIONS if name in options}
    switch = options.get("ssl", "true" if scheme == "rediss" else "false").lower()
    if switch == "true":
        # Left to itself, kombu accepts any certificate.
        return {"ssl_cert_reqs": "required", **files}
    if switch != "false" or files:
        raise ValueError("should have ssl=true for TLS")
    return {}


def _only(name: str, values: list[str | None]) -> str | None:
    """Return the one value that is given, however many times."""
    given = set(filter(None, values))
    if len(given) > 1:
        raise ValueError(f"should have only one {name}")
    return given.pop() if given else None
