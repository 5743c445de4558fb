"""Webhooks and their deliveries."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, HttpUrl, ValidationError

from camelcards.schemas.events import EventType
from camelcards.schemas.names import without_control_characters

MAX_URL_LENGTH = 2000
DEFAULT_OVERLAP_SECONDS = 24 * 3600
MAX_OVERLAP_SECONDS = 30 * 24 * 3600

DeliveryStatus = Literal["pending", "delivered", "failed"]
DisabledReason = Literal["gone", "failing", "key_revoked"]


def _as_url(text: str) -> str:
    url = without_control_characters(text.strip())
    try:
        HttpUrl(url)
    except ValidationError:
        raise ValueError("should be like https://app.example/hooks") from None
    return url


Url = Annotated[str, Field(max_length=MAX_URL_LENGTH), AfterValidator(_as_url)]
Types = Annotated[
    Annotated[list[EventType], Field(min_length=1)] | None,
    Field(description="Null means all, with any that a later release adds."),
]


class NewWebhook(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: Url
    types: Types = None


class WebhookChanges(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    url: Url = Field(default_factory=str)
    types: Types = None
    enabled: bool = Field(default_factory=bool)


class SecretRotation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    overlap_seconds: float = Field(
        default=DEFAULT_OVERLAP_SECONDS,
        ge=0,
        le=MAX_OVERLAP_SECONDS,
        description="For how long the old secret also signs. 0 ends every old secret now.",
    )


class Webhook(BaseModel):
    id: UUID
    url: str
    types: list[str]
    enabled: bool
    created_at: datetime
    created_by: UUID | None = Field(default=None, description="The id of the key that made it.")
    url_changed_by: UUID | None = Field(
        default=None, description="The id of the key that last changed its URL."
    )
    disabled_reason: DisabledReason | None = Field(
        default=None, description="Null if it is enabled, or was disabled on request."
    )
    overlap_ends_at: datetime | None = Field(
        default=None, description="When the last old secret stops signing. Null if none does."
    )


class CreatedWebhook(Webhook):
    secret: str = Field(description="Verifies deliveries. It is not shown again.", repr=False)


class Delivery(BaseModel):
    event_id: UUID
    event_type: str
    status: DeliveryStatus
    attempts: int
    last_status: int | None = Field(description="The HTTP status, if the last attempt got one.")
    last_error: str | None
    next_attempt_at: datetime | None


class RetriedDeliveries(BaseModel):
    retried: int = Field(description="How many failed deliveries are pending again.")
