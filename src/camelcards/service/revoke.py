"""Revoke a key, and stop the webhooks through which its holder would go on hearing of events."""

from typing import NamedTuple
from uuid import UUID

from camelcards.infra.clock import now
from camelcards.infra.database.tables import api_keys
from camelcards.infra.logs import audit_log
from camelcards.infra.runtime import Transaction
from camelcards.projects.keys import list_keys, mark_revoked
from camelcards.schemas.webhooks import Webhook
from camelcards.webhooks.endpoints import disable_webhooks_of_key, webhooks_of_key


class Revocation(NamedTuple):
    was_in_force: bool
    # The key's webhooks, as they are afterwards.
    webhooks: list[Webhook]


def revoke_key(transaction: Transaction, key_id: UUID, keep_webhooks: bool = False) -> Revocation:
    """Revoke a key. Repeating it disables the webhooks that an earlier revocation kept."""
    was_in_force = mark_revoked(transaction, key_id)
    if not keep_webhooks:
        disable_webhooks_of_key(transaction, key_id)
    return Revocation(was_in_force, webhooks_of_key(transaction.connection, key_id))


def revoke_expired_keys(transaction: Transaction) -> int:
    """Revoke the keys that have expired. APIs already refuse them, but their webhooks go on."""
    is_due = api_keys.c.revoked_at.is_(None) & (api_keys.c.expires_at <= now())
    expired = list_keys(transaction.connection, is_due)
    for key in expired:
        # Another sweeper may have been first, or an operator who kept the webhooks.
        if mark_revoked(transaction, key.id):
            disable_webhooks_of_key(transaction, key.id)
            audit_log.info("The key %s in the project %s has expired", key.id, key.project)
    return len(expired)
