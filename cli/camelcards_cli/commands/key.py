"""`key create`, `list` and `revoke`, which work on the database."""

from typing import Annotated
from uuid import UUID

import typer

from camelcards.errors import NotFound
from camelcards_cli.arguments.options import validated
from camelcards_cli.output.terminal import JsonFlag, fail, note, print_json, print_table

key = typer.Typer(
    name="key",
    no_args_is_help=True,
    help="""Create, list and revoke API keys, on the database that CAMELCARDS_DATABASE_URL names.

    \b
    Examples:
      camelcards key create --name teacher
      camelcards key create --project shop --scope submit --scope read --expires 90d
    """,
)


@key.command()
def create(
    project: Annotated[str, typer.Option(help="It is made if it is new.")] = "default",
    scope: Annotated[
        list[str] | None,
        typer.Option(help="submit, read, manage or metrics; may be repeated.  [default: manage]"),
    ] = None,
    name: Annotated[str | None, typer.Option(help="What the key is for.")] = None,
    expires: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="When it is revoked: after a length in s, m, h or d, such as 30d, or at a time"
            " with its zone.  [default: never]",
        ),
    ] = None,
) -> None:
    """Print a new key, once. From then on the service needs keys."""
    from camelcards.projects.keys import NewKey, create_key
    from camelcards.service.audit import audit_command
    from camelcards_cli.service.startup import open_runtime

    given = {"project": project, "scope": scope or ["manage"], "name": name, "expires": expires}
    new = validated(NewKey, given)
    until = f" until {new.expires:%F %T} UTC" if new.expires else ""
    with open_runtime(create=True) as runtime:
        key_id, secret = runtime.transact(create_key, new.project, new.scope, new.name, new.expires)
        allowed = f"for {' and '.join(new.scope)}{until}"
        audit_command(runtime, f"Created the key {key_id} in the project {project}, {allowed}")
    print(secret)
    note(f"It works on {runtime.database.location}{until}. Keep it: it cannot be shown again.")


@key.command("list")
def list_keys(as_json: JsonFlag = False) -> None:
    """List the keys of every project, without the keys themselves."""
    from camelcards.projects import keys
    from camelcards_cli.service.startup import open_runtime

    with open_runtime() as runtime, runtime.database.reading() as connection:
        stored = keys.list_keys(connection)
    if as_json:
        print_json(stored)
    elif stored:
        times = ("Created", "Last used", "Expires", "Revoked")
        rows = (
            (
                *(each.id, each.project, each.name, ",".join(each.scopes)),
                *(each.created_at, each.last_used_at, each.expires_at, each.revoked_at),
            )
            for each in stored
        )
        print_table(("Id", "Project", "Name", "Scopes", *times), rows)
    else:
        note(f"There are no keys in {runtime.database.location}.")


@key.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="From `camelcards key list`.")],
    keep_webhooks: Annotated[
        bool,
        typer.Option(
            "--keep-webhooks/--disable-webhooks",
            help="Keep them if you are only changing an application's key.",
        ),
    ] = False,
) -> None:
    """Revoke a key and its browser sessions, within five seconds, and disable its webhooks."""
    from pydantic import HttpUrl

    from camelcards.service.audit import audit_command
    from camelcards.service.revoke import revoke_key
    from camelcards_cli.service.startup import open_runtime

    with open_runtime() as runtime:
        try:
            was_in_force, webhooks = runtime.transact(revoke_key, UUID(key_id), keep_webhooks)
        except (ValueError, NotFound):
            # The id is not echoed, in case it is the key itself.
            location = runtime.database.location
            fail(f"No key has that id in {location}. `camelcards key list` shows the ids.")
        if was_in_force or (webhooks and not keep_webhooks):
            done = f"and {'kept' if keep_webhooks else 'disabled'} its webhooks"
            audit_command(runtime, f"Revoked the key {UUID(key_id)} {done}")
    if not was_in_force:
        note("That key was already revoked.")
    if not webhooks:
        return
    note("It made these webhooks, or set their URL:")
    # Only the host is shown, because the rest of a URL may hold a secret.
    rows = ((w.id, w.enabled, HttpUrl(w.url).host) for w in webhooks)
    print_table(("Webhook", "Enabled", "Host"), rows)
    if not all(webhook.enabled for webhook in webhooks):
        note("If you trust a receiver, `camelcards webhook update ID --enable` starts it again.")
