import time
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal
from uuid import UUID

import typer

from camelcards_cli.output.terminal import (
    WRONG_CALL,
    JsonFlag,
    YesFlag,
    confirm_destruction,
    fail,
    note,
    print_json,
    print_table,
)
from camelcards_cli.remote.api_client import connected

if TYPE_CHECKING:
    from camelcards.client import Client, Delivery, Webhook

webhook = typer.Typer(
    name="webhook",
    no_args_is_help=True,
    help="""Have a project's events posted to your application.

    \b
    Examples:
      camelcards webhook create https://app.example/hooks --type batch.finished
      camelcards webhook list
      camelcards webhook test ID
      camelcards webhook rotate-secret ID
      camelcards webhook deliveries ID --status failed
      camelcards webhook retry ID --failed
    """,
)

_POLL_SECONDS = 0.25

Id = Annotated[UUID, typer.Argument(metavar="ID", help="The webhook's id.")]
Types = Annotated[
    list[str] | None,
    typer.Option("--type", help="An event type, such as job.failed, or all. Repeat it for more."),
]


@webhook.command()
def create(
    url: Annotated[str, typer.Argument(metavar="URL", help="Where to post events.")],
    types: Types = None,
    as_json: JsonFlag = False,
) -> None:
    """Create a webhook, and print its secret, which is not shown again."""
    with connected() as client:
        created = client.create_webhook(url, types=_unless_all(types))
    if as_json:
        print_json(created)
    else:
        note(f"Created the webhook {created.id}. Keep its secret, which is not shown again:")
        print(created.secret)


@webhook.command("list")
def list_webhooks(as_json: JsonFlag = False) -> None:
    """List the webhooks, newest first."""
    with connected() as client:
        found = list(client.webhooks())
    if as_json:
        print_json(found)
    elif found:
        _print_webhooks(found)
    else:
        note("There are no webhooks. Make one with: camelcards webhook create URL")


@webhook.command()
def update(
    webhook_id: Id,
    url: Annotated[str | None, typer.Option(help="Where to post events.")] = None,
    types: Types = None,
    enabled: Annotated[
        bool | None, typer.Option("--enable/--disable", help="Whether it is sent anything.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Change the settings that are given."""
    given: dict[str, Any] = {"url": url, "enabled": enabled}
    changes = {name: value for name, value in given.items() if value is not None}
    if types:
        changes["types"] = _unless_all(types)
    if not changes:
        fail("Say what to change: --url, --type, --enable or --disable.", WRONG_CALL)
    with connected() as client:
        changed = client.update_webhook(webhook_id, **changes)
    if as_json:
        print_json(changed)
    else:
        _print_webhooks([changed])


@webhook.command()
def delete(webhook_id: Id, yes: YesFlag = False) -> None:
    """Delete a webhook and its deliveries. It asks first."""
    from pydantic import HttpUrl

    with connected() as client:
        # Only the host is shown, because the rest of a URL may hold a secret.
        host = HttpUrl(client.webhook(webhook_id).url).host
        confirm_destruction(
            f"This deletes the webhook to {host}, with its secret and all its deliveries.", yes=yes
        )
        client.delete_webhook(webhook_id)
    note(f"Deleted the webhook {webhook_id}.")


@webhook.command()
def rotate_secret(
    webhook_id: Id,
    overlap_seconds: Annotated[
        int, typer.Option(min=0, help="For how long the old secret also signs. 0 ends it now.")
    ] = 86_400,
    as_json: JsonFlag = False,
) -> None:
    """Replace the secret, and print the new one, which is not shown again."""
    with connected() as client:
        rotated = client.rotate_webhook_secret(webhook_id, overlap_seconds=overlap_seconds)
    if as_json:
        print_json(rotated)
    else:
        end = rotated.overlap_ends_at
        old = f"also signs until {end:%Y-%m-%d %H:%M:%S} UTC" if end else "no longer signs"
        note(f"The old secret {old}. Keep the new one, which is not shown again:")
        print(rotated.secret)


@webhook.command("test")
def send_test_event(
    webhook_id: Id,
    wait: Annotated[
        int, typer.Option(min=1, max=3600, help="Seconds to wait for the receiver's answer.")
    ] = 30,
    as_json: JsonFlag = False,
) -> None:
    """Send a webhook.test event, and say how the receiver answered. Exits 1 unless with 2xx."""
    with connected() as client:
        delivery = _after_first_attempt(client, webhook_id, client.test_webhook(webhook_id), wait)
    if as_json:
        print_json(delivery)
    if not delivery.attempts:
        fail(f"The test event has had no answer after {wait} s. Is a worker running?")
    if delivery.last_error:
        fail(f"The test event was not delivered. {delivery.last_error}")
    note(f"The test event was delivered. The receiver answered {delivery.last_status}.")


@webhook.command()
def deliveries(
    webhook_id: Id,
    status: Annotated[
        Literal["pending", "delivered", "failed"] | None, typer.Option(help="Only these.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="The most to list.")] = 100,
    as_json: JsonFlag = False,
) -> None:
    """List the status of each event's delivery, newest first."""
    with connected() as client:
        remaining = client.deliveries(webhook_id, status=status)
        found, more = list(islice(remaining, limit)), next(remaining, None)
    if as_json:
        print_json(found)
    elif found:
        print_table(
            ["Event", "Type", "Status", "Attempts", "Last error"],
            ([d.event_id, d.event_type, d.status, d.attempts, d.last_error] for d in found),
        )
    else:
        note(f"There are no {status} deliveries." if status else "There are no deliveries.")
    if more:
        note("There are more. Raise --limit to see them.")


@webhook.command()
def retry(
    webhook_id: Id,
    event_ids: Annotated[
        list[UUID] | None, typer.Argument(metavar="[EVENT]...", help="The events' ids.")
    ] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Every failed delivery.")] = False,
) -> None:
    """Send these events again, whatever their status, or all that have failed."""
    if failed == bool(event_ids):
        fail("Give either the events' ids or --failed.", WRONG_CALL)
    with connected() as client:
        if failed:
            count = client.retry_failed_deliveries(webhook_id)
            note(f"Failed deliveries that will be sent again: {count}")
        for event_id in event_ids or []:
            client.retry_delivery(webhook_id, event_id)
            note(f"The event {event_id} will be sent again.")


def _after_first_attempt(
    client: "Client", webhook_id: UUID, delivery: "Delivery", seconds: float
) -> "Delivery":
    deadline, event_id = time.monotonic() + seconds, delivery.event_id
    while not delivery.attempts and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        found = (each for each in client.deliveries(webhook_id) if each.event_id == event_id)
        delivery = next(found, delivery)
    return delivery


def _unless_all(types: list[str] | None) -> list[str] | None:
    return types if types and "all" not in types else None


def _print_webhooks(found: Sequence["Webhook"]) -> None:
    rows = (
        (w.id, w.enabled, w.url, ", ".join(w.types), w.created_by, w.disabled_reason) for w in found
    )
    print_table(["Id", "Enabled", "URL", "Types", "Created by", "Disabled reason"], rows)
