import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from camelcards_cli.arguments.input_files import Paths, files_or_fail
from camelcards_cli.arguments.options import read_metadata, validated
from camelcards_cli.output.terminal import (
    INTERRUPTED,
    WRONG_CALL,
    CsvFlag,
    JsonFlag,
    chosen_format,
    counted,
    fail,
    note,
)
from camelcards_cli.remote.api_client import connected

if TYPE_CHECKING:
    from camelcards_cli.remote.upload import Upload


def submit(
    paths: Paths,
    meta: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Metadata for every job. May be repeated."),
    ] = None,
    run: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Send only the files that are new to this run, or have changed."
        ),
    ] = None,
    allow_duplicates: Annotated[
        bool,
        typer.Option(
            "--allow-duplicates", help="Send files that the run holds under other paths too."
        ),
    ] = False,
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
      camelcards submit inputs/ --run monday --meta class=7b
    """
    from camelcards.client import Filters
    from camelcards_cli.output.jobs import print_jobs, report_faults
    from camelcards_cli.remote.resumable_run import ResumableRun
    from camelcards_cli.remote.upload import Upload

    output = chosen_format(as_json, as_csv)
    metadata = read_metadata(meta, run)
    if (run := metadata.get("run")) is not None:
        validated(Filters, {"metadata": {"run": run}})
    files = files_or_fail(paths)

    with connected() as client:
        upload = Upload(client, files, metadata, ResumableRun(client, run) if run else None)
        jobs = None
        if not allow_duplicates:
            _refuse_duplicates(upload)
        try:
            jobs = upload.send(wait=not no_wait)
        except KeyboardInterrupt:
            _say_how_to_stop(upload, run)
            raise typer.Exit(INTERRUPTED) from None
        finally:
            if run and jobs is None and upload.batch_ids:
                note("The same command carries on with the run.")
            elif not run and upload.batch_ids and (jobs is None or no_wait):
                note(
                    f"The service has {upload.sent_count:,} of {len(files):,} files. For results:",
                    f"  camelcards show {' '.join(map(str, upload.batch_ids))}",
                )
    print_jobs(jobs, output)
    report_faults(jobs)


def _refuse_duplicates(upload: "Upload") -> None:
    if duplicates := upload.duplicates():
        name, earlier_name = next(iter(duplicates.items()))
        others = f", and {counted(len(duplicates) - 1, 'other file')} likewise"
        fail(
            f"Nothing was sent: the run seems to hold {name} as {earlier_name}"
            f"{others if len(duplicates) > 1 else ''}.\n"
            "A run knows a file by its path as you give it. Give the same paths from the same"
            " folder as before, or add --allow-duplicates if these are other files.",
            WRONG_CALL,
        )


def _say_how_to_stop(upload: "Upload", run_name: str | None) -> None:
    if run_name and upload.run:
        is_scoring = upload.batch_ids or not all(job.finished for job in upload.run.jobs)
        filters = [f"--run {shlex.quote(run_name)}"] if is_scoring else []
    else:
        filters = [f"--batch-id {batch_id}" for batch_id in upload.batch_ids]
    if filters:
        note(
            "What was sent is still being scored. To stop that, delete the jobs that are waiting:",
            *(f"  camelcards delete {each} --status queued" for each in filters),
        )
