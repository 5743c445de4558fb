"""The client's methods for webhooks."""

from collections.abc import Iterator, Sequence
from typing import TypedDict, Unpack
from uuid import UUID, uuid4

from camelcards.client._base import BaseClient, path_of
from camelcards.schemas.paging import Page
from camelcards.schemas.webhooks import (
    DEFAULT_OVERLAP_SECONDS,
    CreatedWebhook,
    Delivery,
    DeliveryStatus,
    RetriedDeliveries,
    Webhook,
)


class _WebhookSettings(TypedDict, total=False):
    url: str
    types: Sequence[str] | None
    enabled: bool


class WebhookMethods(BaseClient):
    def create_webhook(
        self, url: str, *, types: Sequence[str] | None = None, idempotency_key: str | None = None
    ) -> CreatedWebhook:
        """Create a webhook, whose `secret` is shown only now. With no `types`, it gets them all."""
        sent, key = {"url": url, "types": types}, idempotency_key or str(uuid4())
        return self._transport.fetch(
            CreatedWebhook, "POST", "/v1/webhooks", idempotency_key=key, json=sent
        )

    def webhooks(self) -> Iterator[Webhook]:
        """Yield the webhooks, newest first."""
        return self._paginate(Page[Webhook], "/v1/webhooks")

    def webhook(self, webhook_id: UUID | str) -> Webhook:
        return self._transport.fetch(Webhook, "GET", path_of("webhooks", webhook_id))

    def update_webhook(
        self, webhook_id: UUID | str, **changes: Unpack[_WebhookSettings]
    ) -> Webhook:
        """Change the settings that are given. `types=None` means all."""
        path = path_of("webhooks", webhook_id)
        return self._transport.fetch(Webhook, "PATCH", path, json=changes)

    def delete_webhook(self, webhook_id: UUID | str) -> None:
        self._transport.send("DELETE", path_of("webhooks", webhook_id))

    def rotate_webhook_secret(
        self, webhook_id: UUID | str, *, overlap_seconds: float = DEFAULT_OVERLAP_SECONDS
    ) -> CreatedWebhook:
        """Replace a webhook's `secret`. The old one also signs for `overlap_seconds`."""
        path = path_of("webhooks", webhook_id, "rotate-secret")
        sent = {"overlap_seconds": overlap_seconds}
        return self._transport.fetch(
            CreatedWebhook, "POST", path, idempotency_key=str(uuid4()), json=sent
        )

    def test_webhook(self, webhook_id: UUID | str) -> Delivery:
        """Have a `webhook.test` event delivered. `deliveries` tells what became of it."""
        path = path_of("webhooks", webhook_id, "test")
        return self._transport.fetch(Delivery, "POST", path, idempotency_key=str(uuid4()))

    def deliveries(
        self, webhook_id: UUID | str, *, status: DeliveryStatus | None = None
    ) -> Iterator[Delivery]:
        """Yield the deliveries, newest first."""
        path = path_of("webhooks", webhook_id, "deliveries")
        return self._paginate(Page[Delivery], path, status=status)

    def retry_delivery(self, webhook_id: UUID | str, event_id: UUID | str) -> Delivery:
        path = path_of("webhooks", webhook_id, "deliveries", event_id, "retry")
        return self._transport.fetch(Delivery, "POST", path)

    def retry_failed_deliveries(self, webhook_id: UUID | str) -> int:
        """Send every failed delivery again. Returns how many there were."""
        path = path_of("webhooks", webhook_id, "deliveries", "retry")
        return self._transport.fetch(RetriedDeliveries, "POST", path).retried
