"""`project list`, `set` and `delete`, which work on the database."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from camelcards.errors import NotFound
from camelcards_cli.arguments.options import validated
from camelcards_cli.output.terminal import (
    WRONG_CALL,
    JsonFlag,
    YesFlag,
    confirm_destruction,
    counted,
    fail,
    note,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from camelcards.infra.runtime import Runtime
    from camelcards.projects import Project
    from camelcards.schemas import projects as schemas
    from camelcards.service.delete_project import Deleted

_SECONDS_BETWEEN_REPORTS = 2

project = typer.Typer(
    name="project",
    no_args_is_help=True,
    help="""List, limit and delete projects, on the database that CAMELCARDS_DATABASE_URL names.

    \b
    Examples:
      camelcards project list
      camelcards project set shop --max-backlog 5000 --max-stored-bytes 5GB
      camelcards project set shop --max-backlog default
      camelcards project delete shop
    """,
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="From `camelcards project list`.")]


@project.command("list")
def list_projects(as_json: JsonFlag = False) -> None:
    """List each project's usage, and the limits in force."""
    from camelcards.service import projects
    from camelcards_cli.service.startup import open_runtime

    with open_runtime() as runtime:
        found = projects.list_projects(runtime)
    if as_json:
        print_json(found)
    else:
        _print_projects(found)


@project.command("set")
def set_limits(
    name: Name,
    max_backlog: Annotated[
        str | None, typer.Option(metavar="N", help="Unfinished jobs, past which new ones get 429.")
    ] = None,
    max_stored_bytes: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Of inputs, past which new ones get 403: 5GB, 500MiB."),
    ] = None,
    retention_days: Annotated[
        str | None, typer.Option(metavar="N", help="Finished jobs older than this are deleted.")
    ] = None,
    yes: YesFlag = False,
) -> None:
    """Change a project's limits, at once. `default` as a value clears one.

    It asks first if stored jobs are already older than --retention-days.
    """
    from camelcards.service import projects
    from camelcards.service.audit import audit_command
    from camelcards_cli.service.startup import open_runtime

    options = {
        "max_backlog": max_backlog,
        "max_stored_bytes": max_stored_bytes,
        "retention_days": retention_days,
    }
    given = {k: None if v == "default" else v for k, v in options.items() if v is not None}
    if not given:
        fail("Give --max-backlog, --max-stored-bytes or --retention-days.", WRONG_CALL)
    changes = validated(projects.LimitChanges, given, ". To clear the limit, write default.")
    with open_runtime() as runtime:
        found = _find(runtime, name)
        if retention_days and (old := projects.count_old_jobs(runtime, found, changes)):
            confirm_destruction(
                f"This deletes {counted(old, 'job')} that the project {name} no longer keeps.",
                yes=yes,
            )
        runtime.transact(projects.set_limits, found, changes)
        changed = changes.model_dump_json(exclude_unset=True)
        audit_command(runtime, f"Set the limits of the project {name} to {changed}")
        _print_projects([projects.get_project(runtime, found)])


@project.command()
def delete(name: Name, yes: YesFlag = False) -> None:
    """Revoke a project's keys, and delete it with all that it owns.

    It says what will go, and asks first. If it is cut short, run it again. The project `default`
    is emptied and stays.
    """
    from camelcards.projects import DEFAULT_PROJECT
    from camelcards.projects.keys import list_keys
    from camelcards.service.audit import audit_command
    from camelcards.service.delete_project import count_owned, delete_project
    from camelcards_cli.service.startup import open_runtime

    with open_runtime() as runtime:
        found = _find(runtime, name)
        with runtime.database.reading() as connection:
            owned = count_owned(connection, found)
            keys = [key for key in list_keys(connection) if key.project == name]
        verb, done = ("empties", "Emptied") if found == DEFAULT_PROJECT else ("deletes", "Deleted")
        confirm_destruction(
            f"This {verb} the project {name} in {runtime.database.location}, and revokes its keys.",
            "It has:",
            *(f"  {kind.removeprefix('api_')}: {count:,}" for kind, count in owned.items()),
            yes=yes,
        )
        audit_command(runtime, f"Began to delete the project {name}")
        # A restore repeats revocations from these lines, so they are worded as `key revoke`'s are.
        for key in keys:
            audit_command(runtime, f"Revoked the key {key.id} and disabled its webhooks")
        try:
            jobs = _report_progress(delete_project(runtime, found), owned)["jobs"]
        except KeyboardInterrupt:
            note(f"Stopped. To finish, run: camelcards project delete {name}")
            raise
        audit_command(runtime, f"{done} the project {name}")
    print(f"{done} the project {name}, with {counted(jobs, 'job')}.")


def _find(runtime: "Runtime", name: str) -> "Project":
    from camelcards.service.projects import find_project

    try:
        with runtime.database.reading() as connection:
            return find_project(connection, name)
    except NotFound as error:
        fail(f"{error}\n`camelcards project list` shows those in {runtime.database.location}.")


def _report_progress(steps: Iterable["Deleted"], totals: Mapping[str, int]) -> Counter[str]:
    """Report progress in lines, because an operator's command often runs with no terminal."""
    deleted: Counter[str] = Counter()
    next_report = 0.0
    for kind, rows in steps:
        deleted[kind] += rows
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            of_total = f" of {max(totals[kind], deleted[kind]):,}" if kind in totals else ""
            note(f"Deleting {kind}: {deleted[kind]:,}{of_total}")
    return deleted


def _print_projects(found: Sequence["schemas.Project"]) -> None:
    usage = ("Jobs", "Unfinished", "Hands", "Stored bytes")
    limits = ("Max backlog", "Max stored bytes", "Retention days")
    rows = ((p.name, *dict(p.usage).values(), *dict(p.limits).values()) for p in found)
    print_table(("Name", *usage, *limits), rows)
