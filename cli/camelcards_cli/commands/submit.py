from pathlib import Path
from typing import Annotated

import typer

from camelcards_cli.terminal import (
    INTERRUPTED,
    CsvFlag,
    JsonFlag,
    chosen_format,
    fail,
    note,
)


def submit(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input."),
    ],
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Print the ids as soon as the files are accepted.")
    ] = False,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Send files to the service and print a row for each.

    A folder is searched at any depth, less hidden files. A bad file is named with its line and
    cause, and spoils no other. CAMELCARDS_URL and CAMELCARDS_API_KEY name the service.

    \b
    Examples:
      camelcards submit input.txt
      camelcards submit inputs/ --csv > answers.csv
    """
    from camelcards_cli.jobs import print_jobs, report_faults
    from camelcards_cli.remote import connected
    from camelcards_cli.uploading import Upload, find_files

    output = chosen_format(as_json, as_csv)
    try:
        files = list(find_files(paths))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}.")
    if not files:
        fail("There are no files to send.")

    with connected() as client:
        upload, jobs = Upload(client, files), None
        try:
            jobs = upload.run(wait=not no_wait)
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None
        finally:
            if upload.batch_ids and (jobs is None or no_wait):
                note(
                    f"The service has {upload.sent_count:,} of {len(files):,} files. For results:",
                    f"  camelcards show {' '.join(map(str, upload.batch_ids))}",
                )
    print_jobs(jobs, output)
    report_faults(jobs)
