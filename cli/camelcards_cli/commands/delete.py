from typing import TYPE_CHECKING

import typer

from camelcards_cli.filters import takes_filters
from camelcards_cli.terminal import WRONG_CALL, YesFlag, counted, fail

if TYPE_CHECKING:
    from camelcards.client import Filters


@takes_filters
def delete(filters: "Filters", yes: YesFlag = False) -> None:
    """Delete the jobs that match all the filters, with their inputs and hands.

    It says how many there are, and asks first. A race's jobs are kept.

    \b
    Examples:
      camelcards delete --run monday
      camelcards delete --status failed --created-before 2026-12-01T00:00Z --yes
    """
    from camelcards_cli.remote import connected

    if not filters.as_parameters():
        fail("Say which jobs to delete, with at least one filter. See --help.", WRONG_CALL)
    with connected() as client:
        if not yes:
            matches = client.count_jobs(filters)
            if not (count := matches.jobs - matches.in_races):
                print(
                    "Only a race's jobs match, which are kept."
                    if matches.jobs
                    else "No job matches."
                )
                return
            typer.confirm(f"Delete {counted(count, 'job')} for good?", abort=True, err=True)
            # What arrives while the question waits was not agreed to.
            filters = filters.as_of(matches.counted_at)
        done = client.delete_jobs(filters)
    print(f"Deleted {counted(done.deleted, 'job')}.")
    if done.kept:
        print(f"Kept {counted(done.kept, 'job')} that a race needs.")
