"""Revoke a key, and stop the webhooks through which its holder would go on hearing of events."""

from typing import NamedTuple
from uuid import UUID

from camelcards.infra.runtime import Transaction
from camelcards.projects.keys import mark_revoked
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
