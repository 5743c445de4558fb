"""The service's settings, read from `CAMELCARDS_*` environment variables."""

import os
import re
from difflib import get_close_matches
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import BeforeValidator, Field, HttpUrl, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from camelcards.errors import reason_of
from camelcards.infra.messaging.broker_url import BrokerURL
from camelcards.infra.settings_files import read_setting_file

PREFIX = "CAMELCARDS_"
_CLIENT_SETTINGS = ("url", "api_key")
# Kubernetes gives every pod these variables for a service named camelcards or camelcards-*.
_KUBERNETES_SERVICE_LINK = re.compile(
    r"\w+_(SERVICE_HOST=|SERVICE_PORT\w*=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp)://)"
)
_ADDRESS = re.compile(
    r"""
    (?: ( [^:/]* (?: :[^@]*[^/?]* )? ) @ )?   # The login, up to the last @ before the hosts.
    ( [^/?@]* )                               # The hosts.
    ( [^?@]* (?: \?[^@=]* (?: =.* )? )? )     # The rest. Only an option's value may hold an @.
    """,
    re.VERBOSE,
)


class BadSetting(Exception):
    """A setting is wrong. The message names its variable, never its value, which may be secret."""


def _variable(setting: str) -> str:
    return PREFIX + setting.upper()


def unknown_variable_warnings() -> list[str]:
    """Return a warning for each `CAMELCARDS_*` variable that nothing reads. None shows a value."""
    settings = (*Settings.model_fields, *_CLIENT_SETTINGS)
    known = [name.upper() + suffix for name in settings for suffix in ("", "_FILE")]
    warnings = []
    for variable, value in sorted(os.environ.items()):
        start, prefix, name = variable.upper().partition(PREFIX)
        if start or not prefix or name in known:
            continue
        if not _KUBERNETES_SERVICE_LINK.match(f"{variable}={value}"):
            [nearest] = get_close_matches(name, known, n=1, cutoff=0)
            warnings.append(
                f"{ascii(variable)[1:-1]} is not a setting, and is ignored."
                f" The nearest name is {PREFIX}{nearest}."
            )
    return warnings


def _split_commas(value: object) -> object:
    if not isinstance(value, str):
        return value
    items = [item.strip() for item in value.split(",") if item.strip()]
    if not items:
        raise ValueError("is set, but lists nothing")
    return items


def _lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _escape_login(login: str) -> str:
    """Escape `@` and `;`, at which libraries cut a password and log its rest as the host."""
    return quote(login, safe=":%")


def _read_postgresql_url(address: str) -> URL:
    """Read what follows `postgresql://`. Unlike SQLAlchemy, this takes a list of hosts."""
    parts = _ADDRESS.fullmatch(address)
    if not parts:
        raise ArgumentError
    login, hosts, rest = parts.groups("")
    start = "postgresql+psycopg://" + (login and f"{_escape_login(login)}@")
    if "," not in hosts:
        return make_url(start + hosts + rest)
    servers = [make_url(start + host) for host in hosts.split(",")]
    return make_url(start + rest).update_query_dict(
        {
            "host": ",".join(server.host or "" for server in servers),
            "port": ",".join(str(server.port or 5432) for server in servers),
        }
    )


CommaSeparated = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]
AnyCase = BeforeValidator(_lower_case)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    database_url: str = Field("sqlite:///camelcards.db", repr=False)
    broker_url: str | None = Field(None, repr=False)
    celery_monitoring: bool = False
    public_url: str | None = None
    api_keys: CommaSeparated = Field((), repr=False)
    allowed_hosts: CommaSeparated = ()
    webhook_allowed_networks: Annotated[tuple[IPv4Network | IPv6Network, ...], NoDecode] = ()
    lease_seconds: float = Field(30, ge=0.1, le=86_400)
    max_backlog: int = Field(100_000, ge=1)
    retention_days: float | None = Field(None, gt=0, le=36_500)
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"

    @classmethod
    def from_environment(cls) -> Self:
        """Read each setting from `CAMELCARDS_NAME`, or from the file in `CAMELCARDS_NAME_FILE`."""
        # As pydantic-settings reads the environment: in any case, and an empty variable is unset.
        environment = {name.upper(): value for name, value in os.environ.items() if value}
        from_files: dict[str, Any] = {
            name: value
            for name in cls.model_fields
            if (value := read_setting_file(_variable(name), environment, BadSetting))
        }
        try:
            return cls(**from_files)
        except ValidationError as error:
            faults = []
            for fault in error.errors():
                name = str(fault["loc"][0])
                suffix = "_FILE" if name in from_files else ""
                faults.append(f"{_variable(name)}{suffix}: {reason_of(fault)}")
            raise BadSetting("\n".join(faults)) from None

    @field_validator("database_url")
    @classmethod
    def _name_a_supported_database(cls, value: str) -> str:
        expected = (
            "should be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE,"
            " with %40 for an @ in the password"
        )
        scheme, _, address = value.partition("://")
        try:
            if value != scheme and scheme in ("postgres", "postgresql", "postgresql+psycopg"):
                return _read_postgresql_url(address).render_as_string(hide_password=False)
            url = make_url(value)
            float(str(url.query.get("timeout", 0)))
        except (ArgumentError, ValueError):
            raise ValueError(expected) from None
        is_file = not url.host and url.database not in (None, "", ":memory:")
        if url.drivername not in ("sqlite", "sqlite+pysqlite") or not is_file:
            raise ValueError(expected)
        return value

    @field_validator("database_url")
    @classmethod
    def _give_the_timeout_in_seconds(cls, value: str) -> str:
        try:
            int(float(str(make_url(value).query.get("connect_timeout", 0))))
        except (ValueError, OverflowError):
            raise ValueError("connect_timeout should be a number of seconds, such as 5") from None
        return value

    @field_validator("broker_url")
    @classmethod
    def _name_a_redis_server(cls, value: str | None) -> str | None:
        if value is not None:
            BrokerURL.parse(value)
        return value

    @field_validator("public_url")
    @classmethod
    def _be_written_as_a_browser_does(cls, value: str | None) -> str | None:
        if value is None:
            return None
        try:
            url = HttpUrl(value)
        except ValidationError:
            raise ValueError("should be like https://school.example:8443/cards") from None
        if url.username or url.password or "?" in value or "#" in value:
            raise ValueError("should have no login, query or fragment")
        return str(url).rstrip("/")

    @field_validator("api_keys")
    @classmethod
    def _fit_in_a_header(cls, keys: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch("[!-~]+", key) for key in keys):
            raise ValueError("a key should be printable ASCII with no spaces")
        return keys

    @field_validator("webhook_allowed_networks", mode="before")
    @classmethod
    def _list_networks(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        try:
            return [ip_network(network.strip()) for network in value.strip(", ").split(",")]
        except ValueError:
            raise ValueError("should list ranges like 10.1.0.0/16, with commas between") from None

    @field_validator("allowed_hosts")
    @classmethod
    def _be_bare_host_names(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        if not all(
            re.fullmatch(r"[\w.-]+|\[[\da-fA-F:]+\]|[\da-fA-F]*::[\da-fA-F:]*", host)
            for host in hosts
        ):
            raise ValueError("should list host names with no scheme, port or wildcard")
        return tuple(host.lower().strip("[]") for host in hosts)
