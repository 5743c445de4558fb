"""The Standard Webhooks protocol: the signed request, and what each response means."""

import json
from base64 import b64encode
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import unquote_to_bytes

from pydantic import HttpUrl
from yarl import URL

from camelcards.infra.clock import real_now
from camelcards.infra.tracing import current_traceparent
from camelcards.schemas.events import Event
from camelcards.webhooks.attempts import AttemptResult, LeasedDelivery
from camelcards.webhooks.signing import signature_headers, unexpired


def build_request(delivery: LeasedDelivery) -> tuple[URL, bytes, dict[str, str]]:
    """Return the URL, body and headers of the POST."""
    event = Event(
        id=delivery.event_id,
        type=delivery.event_type,
        timestamp=delivery.timestamp,
        data=json.loads(delivery.data),
    )
    body = event.model_dump_json()
    secrets = [delivery.secret, *unexpired(delivery.previous_secrets)]
    headers = signature_headers(secrets, str(event.id), body) | {"Content-Type": "application/json"}
    if traceparent := current_traceparent():
        headers["traceparent"] = traceparent
    url = URL(str(HttpUrl(delivery.url)), encoded=True)
    if url.raw_user or url.raw_password:
        headers["Authorization"] = _basic_auth(url)
    return url.with_user(None), body.encode(), headers


def _basic_auth(url: URL) -> str:
    """Build the header from the URL's own bytes, which aiohttp would recode as Latin-1."""
    credentials = unquote_to_bytes(f"{url.raw_user or ''}:{url.raw_password or ''}")
    return f"Basic {b64encode(credentials).decode()}"


def _seconds_to_wait(retry_after: str) -> float:
    """Read seconds or an HTTP date. Receivers are promised both, and aiohttp parses neither."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        date = parsedate_to_datetime(retry_after)
        return max(0, (date.replace(tzinfo=date.tzinfo or UTC) - real_now()).total_seconds())
    except (ValueError, OverflowError):
        return 0


def result_of_response(status: int, retry_after: str) -> AttemptResult:
    if 200 <= status < 300:
        return AttemptResult(status)
    if 300 <= status < 400:
        return AttemptResult(
            status, f"The receiver answered {status}, and redirects are not followed."
        )
    if status == 410:
        return AttemptResult(status, "The receiver answered 410, which disables the webhook.")
    pause = _seconds_to_wait(retry_after) if status in (429, 503) else 0
    return AttemptResult(status, f"The receiver answered {status}.", pause)
