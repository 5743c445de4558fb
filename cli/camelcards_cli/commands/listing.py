from typing import TYPE_CHECKING

from camelcards_cli.filters import takes_filters
from camelcards_cli.terminal import CsvFlag, JsonFlag, chosen_format, note

if TYPE_CHECKING:
    from camelcards.client import Filters


@takes_filters
def list_jobs(filters: "Filters", as_json: JsonFlag = False, as_csv: CsvFlag = False) -> None:
    """Print the stored jobs that match all the filters, newest first.

    \b
    Examples:
      camelcards list --run monday --status failed
      camelcards list --name day7 --created-after 2026-12-07T06:00Z --json
    """
    from camelcards_cli.exporting import STANDARD_OUTPUT, export_csv
    from camelcards_cli.jobs import print_jobs
    from camelcards_cli.remote import connected

    output = chosen_format(as_json, as_csv)
    with connected() as client:
        if output == "csv":
            export_csv(client, "jobs", filters, STANDARD_OUTPUT)
        elif (jobs := list(client.jobs(filters))) or output == "json":
            print_jobs(jobs, output)
        else:
            note("No job matches.")
