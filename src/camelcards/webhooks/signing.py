"""A webhook's secrets, and the signatures that they make."""

from base64 import b64encode
from collections.abc import Iterable
from datetime import UTC, datetime
from secrets import token_bytes

from standardwebhooks import Webhook

from camelcards.infra.clock import real_now

# As in `webhooks.previous_secrets`: by secret, the Unix time at which it stops signing.
PreviousSecrets = dict[str, float]


def new_secret() -> str:
    return f"whsec_{b64encode(token_bytes(32)).decode()}"


def unexpired(previous: PreviousSecrets | None) -> PreviousSecrets:
    moment = real_now().timestamp()
    return {secret: until for secret, until in (previous or {}).items() if until > moment}


def retire(secret: str, previous: PreviousSecrets | None, seconds: float) -> PreviousSecrets:
    """Add `secret` to the previous ones. None of them signs for more than `seconds` from now.

    The earlier ones stay, because a caller who lost a rotation's reply rotates again.
    """
    end = real_now().timestamp() + seconds
    earlier = {each: min(until, end) for each, until in (previous or {}).items()}
    return unexpired({secret: end} | earlier)


def overlap_ends_at(previous: PreviousSecrets | None) -> datetime | None:
    ends = unexpired(previous).values()
    return datetime.fromtimestamp(max(ends), UTC) if ends else None


def signature_headers(secrets: Iterable[str], message_id: str, body: str) -> dict[str, str]:
    """Sign with each secret. A receiver accepts the request if any signature is its own."""
    sent_at = real_now()
    signatures = [Webhook(secret).sign(message_id, sent_at, body) for secret in secrets]
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": " ".join(signatures),
    }
