from pathlib import Path
from typing import Annotated

import typer

from camelcards_cli.terminal import WRONG_CALL, fail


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
    from camelcards_cli.server import serve_until_stopped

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
    from camelcards_cli.startup import load_settings, ready_runtime
    from camelcards_worker.standalone import run_worker

    settings = load_settings()
    if settings.broker_url is None:
        fail(
            "A worker needs CAMELCARDS_BROKER_URL. Without one, `camelcards serve` runs its own.",
            WRONG_CALL,
        )
    if alive_file and not alive_file.parent.is_dir():
        fail(f"--alive-file: there is no folder {alive_file.parent}.", WRONG_CALL)
    raise typer.Exit(run_worker(ready_runtime(settings), concurrency, alive_file))


def migrate() -> None:
    """Bring the database to the current schema.

    \b
    Example:
      CAMELCARDS_DATABASE_URL=postgresql://camelcards@localhost/camelcards camelcards migrate
    """
    import camelcards_migrations
    from camelcards.storage.database import Database
    from camelcards_cli.startup import load_settings, reporting_database_faults

    database = Database(load_settings())
    with reporting_database_faults(database):
        camelcards_migrations.migrate(database)
    database.close()
    print(f"{database.location} is up to date.")
