"""Disable the webhooks of keys that were revoked while revoking left them enabled."""

import logging

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"

log = logging.getLogger("camelcards.migrations")

# Release 1.1.0 did not record who made a webhook. Outside the project `default` it was a stored
# key, which is certainly revoked if every key that existed at the time is.
DISABLE = """
UPDATE webhooks SET enabled = false, disabled_reason = 'key_revoked'
WHERE enabled AND (
    EXISTS (
        SELECT 1 FROM api_keys
        WHERE api_keys.id IN (created_by, url_changed_by) AND revoked_at IS NOT NULL
    )
    OR created_by IS NULL AND project_key <> 1 AND NOT EXISTS (
        SELECT 1 FROM api_keys
        WHERE api_keys.project_key = webhooks.project_key AND revoked_at IS NULL
        AND api_keys.created_at <= webhooks.created_at
    )
)
RETURNING id
"""


def upgrade() -> None:
    for webhook_id in op.get_bind().scalars(sa.text(DISABLE).columns(id=sa.Uuid)).all():
        log.warning("Disabled the webhook %s, because its key is revoked.", webhook_id)
