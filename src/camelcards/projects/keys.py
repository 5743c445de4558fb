"""Create, find and revoke API keys. Only their hashes are stored."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple
from uuid import UUID, uuid4

from pydantic import BaseModel, field_validator
from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, insert, select, update

from camelcards.errors import NotFound
from camelcards.infra.clock import now
from camelcards.infra.database.bulk import execute_with_commit
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.tables import api_keys, counters, project_clocks, projects
from camelcards.infra.runtime import Transaction
from camelcards.projects import Project
from camelcards.schemas.names import Name, Slug
from camelcards.schemas.times import as_time

Scope = Literal["submit", "read", "manage", "metrics"]

# So that a person, or a scanner for leaked secrets, can tell what it is.
KEY_PREFIX = "cck_"
# How long an API trusts a key that it has looked up. A revoked key must stop within five seconds.
KEY_CACHE_SECONDS = 2

_DELETED_KEYS = "deleted_keys"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_LONGEST_LIFE = timedelta(days=36_500)
_KEYS = select(api_keys, projects.c.name.label("project")).join(projects)


class Caller(NamedTuple):
    """Who is calling, and what they may do. `label` names them in the log."""

    label: str
    project: Project
    scopes: frozenset[Scope]
    key_hash: str | None = None
    # Only a key in the database has an id.
    key_id: UUID | None = None

    @classmethod
    def of(
        cls,
        label: str,
        project_key: int,
        given: Iterable[Scope],
        key_hash: str | None = None,
        key_id: UUID | None = None,
    ) -> "Caller":
        scopes = set(given)
        if "manage" in scopes:
            scopes.update(("submit", "read"))
        project = Project(project_key, "manage" in scopes)
        return cls(label, project, frozenset(scopes), key_hash, key_id)


class NewKey(BaseModel):
    project: Slug
    scope: list[Scope]
    name: Name | None
    expires: datetime | None

    @field_validator("expires", mode="before")
    @classmethod
    def _read_length_or_time(cls, text: str | None) -> datetime | None:
        if text is None:
            return None
        try:
            if length := re.fullmatch(r"([0-9]+)([smhd])", text):
                time = now() + timedelta(**{_UNITS[length[2]]: int(length[1])})
            else:
                time = as_time(text)
            is_in_range = now() < time <= now() + _LONGEST_LIFE
        except OverflowError:
            is_in_range = False
        except ValueError:
            raise ValueError(
                "should be a length in s, m, h or d, such as 30d,"
                " or a time with its zone, such as 2030-06-30T18:00+02:00"
            ) from None
        if not is_in_range:
            raise ValueError("should be in the future, by at most 100 years")
        return time.astimezone(UTC)


class StoredKey(BaseModel):
    id: UUID
    project: str
    name: str | None
    scopes: list[Scope]
    created_at: datetime
    last_used_at: datetime | None
    expires_at: datetime | None
    revoked_at: datetime | None


def hash_secret(secret: str) -> str:
    """Hash a key or a token. It is random and cannot be guessed, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_key(
    transaction: Transaction,
    project: str,
    scopes: Iterable[Scope],
    name: str | None = None,
    expires_at: datetime | None = None,
) -> tuple[UUID, str]:
    """Create a key, and its project if new. Return its id and secret; only a hash is stored."""
    connection = transaction.connection
    advisory_lock(connection, f"project {project}")
    project_key = connection.scalar(select(projects.c.key).filter_by(name=project))
    if project_key is None:
        new = insert(projects).values(name=project).returning(projects.c.key)
        project_key = connection.scalar(new)
        connection.execute(insert(project_clocks).values(key=project_key))
    key_id, key = uuid4(), KEY_PREFIX + secrets.token_hex(24)
    row = {"id": key_id, "key_hash": hash_secret(key), "project_key": project_key, "name": name}
    times = {"created_at": now(), "expires_at": expires_at}
    connection.execute(insert(api_keys).values(**row, **times, scopes=sorted({*scopes})))
    return key_id, key


def list_keys(connection: Connection, *which: ColumnElement[bool]) -> list[StoredKey]:
    rows = connection.execute(_KEYS.where(*which).order_by(api_keys.c.created_at))
    return [StoredKey.model_validate(row, from_attributes=True) for row in rows]


def mark_revoked(transaction: Transaction, key_id: UUID) -> bool:
    """Stop accepting a key. Return False if it was already revoked."""
    connection = transaction.connection
    if not connection.scalar(select(exists().where(api_keys.c.id == key_id))):
        raise NotFound(f"There is no key {key_id}.")
    in_force = update(api_keys).filter_by(id=key_id, revoked_at=None)
    return connection.execute(in_force.values(revoked_at=now())).rowcount > 0


def any_key_was_created(connection: Connection) -> bool:
    was_deleted = exists().where(counters.c.name == _DELETED_KEYS)
    return bool(connection.scalar(select(exists(api_keys.select()) | was_deleted)))


def delete_keys(transaction: Transaction, project: Project) -> None:
    """Delete keys and count them, so that a service that has had keys goes on needing them."""
    if count := transaction.connection.execute(
        delete(api_keys).where(project.owns(api_keys))
    ).rowcount:
        transaction.counters[_DELETED_KEYS] += count


def find_caller(connection: Connection, key_hash: str) -> Caller | None:
    key = connection.execute(_KEYS.where(api_keys.c.key_hash == key_hash)).first()
    if not key or key.revoked_at or (key.expires_at and key.expires_at <= now()):
        return None
    label = f"key {key.id} in the project {key.project}"
    return Caller.of(label, key.project_key, key.scopes, key_hash, key.id)


_MARK_USED = update(api_keys).where(api_keys.c.key_hash == bindparam("hash"))


def mark_used(transaction: Transaction, key_hash: str) -> None:
    execute_with_commit(transaction.connection, _MARK_USED, hash=key_hash, last_used_at=now())
