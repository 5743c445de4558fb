from typing import TYPE_CHECKING, Annotated
from uuid import UUID

import typer

from camelcards.infra.spreadsheet import hands_csv
from camelcards_cli.output.hands import print_hands, print_json_with_hands
from camelcards_cli.output.terminal import (
    WRONG_CALL,
    CsvFlag,
    JsonFlag,
    chosen_format,
    fail,
    print_csv,
    print_json,
)
from camelcards_cli.remote.api_client import connected

if TYPE_CHECKING:
    from camelcards.client import Batch, Client, Job


def show(
    ids: Annotated[list[UUID], typer.Argument(metavar="ID...", help="Ids of jobs or batches.")],
    hands: Annotated[bool, typer.Option("--hands", help="Print a job's hands too.")] = False,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Print a stored job or batch. Several are printed as one list of jobs, as by submit.

    \b
    Examples:
      camelcards show 6f1c2f0e-3b7a-4c55-9d0e-8a1b2c3d4e5f
      camelcards show 6f1c2f0e-3b7a-4c55-9d0e-8a1b2c3d4e5f --hands --csv > hands.csv
    """
    from camelcards.client import Batch
    from camelcards_cli.output.jobs import print_jobs, report_faults

    output = chosen_format(as_json, as_csv)
    with connected() as client:
        work, *more = (_find_job_or_batch(client, each) for each in ids)
        if hands and (more or isinstance(work, Batch)):
            fail("--hands needs the id of one job.", WRONG_CALL)
        jobs = [
            job
            for each in (work, *more)
            for job in (client.batch_jobs(each.id) if isinstance(each, Batch) else [each])
        ]
        if hands and not work.finished:
            fail(f"The job has no hands yet: it is {jobs[0].status}.")

        match output, hands and jobs[0].answers is not None:
            case "json", True:
                print_json_with_hands(work.model_dump(mode="json"), client.hands(work.id))
            case "json", False if not more:
                document = work.model_dump(mode="json")
                if isinstance(work, Batch):
                    document["jobs"] = jobs
                print_json(document)
            case "csv", True:
                print_csv(hands_csv(client.hands(work.id)))
            case "text", True:
                print_hands(client.hands(work.id))
                print()
                print_jobs(jobs, output)
            case _:
                print_jobs(jobs, output)
    report_faults(jobs)


def _find_job_or_batch(client: "Client", work_id: UUID) -> "Job | Batch":
    from camelcards.client import ClientError, ServiceError

    for get in (client.job, client.batch):
        try:
            return get(work_id)
        except ServiceError as error:
            if error.code != "not_found":
                raise
    raise ClientError(f"There is no job or batch {work_id}.")
