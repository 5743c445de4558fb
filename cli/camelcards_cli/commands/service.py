from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from camelcards_cli.output.terminal import FAILURE, WRONG_CALL, JsonFlag, fail, note, print_json


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    allow_anonymous: Annotated[
        bool, typer.Option("--allow-anonymous", help="Serve the network without API keys.")
    ] = False,
    processes: Annotated[
        int, typer.Option(min=1, max=64, help="How many API processes. Each uses one core.")
    ] = 1,
) -> None:
    """Run the API and the pages.

    Without CAMELCARDS_BROKER_URL, a Celery worker runs in the same process.

    \b
    Examples:
      camelcards serve
      camelcards key create && camelcards serve --host 0.0.0.0
    """
    from camelcards_cli.service.server import serve_until_stopped

    raise typer.Exit(serve_until_stopped(host, port, allow_anonymous, processes))


def worker(
    concurrency: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="How many processes."
            "  [default: one for each core, within the container's CPU limit]",
        ),
    ] = None,
    alive_file: Annotated[
        Path | None, typer.Option(help="A file to touch every 5 seconds, for a health check.")
    ] = None,
) -> None:
    """Run a Celery worker on CAMELCARDS_BROKER_URL.

    \b
    Example:
      CAMELCARDS_BROKER_URL=redis://localhost:6379/0 camelcards worker --concurrency 2
    """
    from camelcards_cli.service.startup import load_settings, ready_runtime, require_usable_redis
    from camelcards_worker.standalone import run_worker

    settings = load_settings()
    if settings.broker_url is None:
        fail(
            "A worker needs CAMELCARDS_BROKER_URL. Without one, `camelcards serve` runs its own.",
            WRONG_CALL,
        )
    if alive_file and not alive_file.parent.is_dir():
        fail(f"--alive-file: there is no folder {alive_file.parent}.", WRONG_CALL)
    require_usable_redis(settings, needs_channels=settings.celery_monitoring)
    raise typer.Exit(run_worker(ready_runtime(settings), concurrency, alive_file))


def migrate(
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing. Exit with 1 if there is work to do.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Go on although workers are running.")
    ] = False,
) -> None:
    """Bring the database to the current schema.

    If there is work to do, stop every API and worker first.

    \b
    Examples:
      CAMELCARDS_DATABASE_URL=postgresql://camelcards@localhost/camelcards camelcards migrate
      camelcards migrate --check
    """
    import camelcards_migrations
    from camelcards.infra.database.database import Database
    from camelcards.infra.database.tables import SCHEMA_REVISION
    from camelcards_cli.service.startup import load_settings, reporting_database_faults

    if check and force:
        fail("Choose one of --check and --force.", WRONG_CALL)
    with closing(Database(load_settings())) as database, reporting_database_faults(database):
        if not check:
            camelcards_migrations.migrate(database, force=force)
        elif (revision := camelcards_migrations.current_revision(database)) != SCHEMA_REVISION:
            found = f"at {revision}" if revision else "empty"
            print(f"{database.location} is behind: it is {found}, and needs {SCHEMA_REVISION}.")
            camelcards_migrations.require_unused(database)
            raise typer.Exit(FAILURE)
    print(f"{database.location} is up to date.")


def status(
    as_json: JsonFlag = False,
    repair: Annotated[
        bool,
        typer.Option("--repair", help="First recount usage, and rebuild all standings."),
    ] = False,
) -> None:
    """Say whether the service is well, and what to do if it is not.

    It asks the database and the broker, so give it the service's CAMELCARDS_DATABASE_URL and
    CAMELCARDS_BROKER_URL. The exit status is 1 if there is a problem.

    \b
    Examples:
      camelcards status
      camelcards status --json | jq -r '.problems[].code'
    """
    from camelcards.infra.runtime import Runtime
    from camelcards.service.repair import repair_counts
    from camelcards_cli.output.status import print_status
    from camelcards_cli.service.diagnosis import diagnose
    from camelcards_cli.service.startup import load_settings, reporting_database_faults

    runtime = Runtime(load_settings())
    with closing(runtime.database):
        found = diagnose(runtime)
        if repair and (found.database.state, found.database.schema_state) == ("ok", "ok"):
            with reporting_database_faults(runtime.database):
                corrections = repair_counts(runtime)
            note(*(f"Corrected {each}" for each in corrections))
            note("Usage is recounted, and every board's standings are rebuilt.")
            found = diagnose(runtime)
        elif repair:
            note("Nothing was recounted. Mend the database first.")
    if as_json:
        print_json(found)
    else:
        print_status(found)
    raise typer.Exit(0 if found.healthy else FAILURE)
