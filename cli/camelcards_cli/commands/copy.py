from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from camelcards_cli.output.terminal import WRONG_CALL, counted, fail


def copy(
    to: Annotated[str, typer.Option(metavar="URL", help="An empty PostgreSQL database.")],
) -> None:
    """Copy everything from SQLite to PostgreSQL.

    Stop the service first, and run this in its folder or with its CAMELCARDS_DATABASE_URL. The
    SQLite database is not changed. If the copy fails or is stopped, the target stays empty.

    \b
    Example:
      camelcards copy --to postgresql://camelcards@db.example/camelcards
    """
    from pydantic import ValidationError

    from camelcards.errors import DatabaseUnavailable
    from camelcards.infra.database.database import Database
    from camelcards.infra.database.table_copy import CopyFailed
    from camelcards.infra.settings import Settings
    from camelcards_cli.service.startup import load_settings
    from camelcards_migrations import WrongSchema
    from camelcards_migrations.copying import copy_database

    source = Database(load_settings())
    if not source.is_sqlite:
        fail("CAMELCARDS_DATABASE_URL should name the SQLite database to copy from.", WRONG_CALL)
    try:
        target = Database(Settings(database_url=to))
    except ValidationError:
        target = None
    if target is None or target.is_sqlite:
        fail(
            "--to: should be postgresql://USER:PASSWORD@HOST/DATABASE,"
            " with %40 for an @ in the password",
            WRONG_CALL,
        )
    try:
        with closing(target):
            counts = copy_database(Path(source.location), target)
    except DatabaseUnavailable as outage:
        fail(f"Cannot use {target.location} (--to): {outage.reason}")
    except (CopyFailed, WrongSchema) as error:
        fail(f"{error}\nNothing was copied.")
    jobs, hands = counted(counts["jobs"], "job"), counted(counts["hands"], "hand")
    print(f"Copied {jobs}, {hands} and all else to {target.location}")
    print("Set CAMELCARDS_DATABASE_URL to that database, and start the service.")
