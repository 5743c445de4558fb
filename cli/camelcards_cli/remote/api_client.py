"""The commands' connection to a service."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from uuid import UUID

from camelcards.client import Batch, Client, ClientError, Job, ServiceError
from camelcards.scoring.parser.errors import list_faults
from camelcards_cli.output.terminal import FAILURE, WRONG_CALL, fail, note

_CLIENT_VARIABLES = {
    f"CAMELCARDS_{name}" for name in ("URL", "URL_FILE", "API_KEY", "API_KEY_FILE")
}


@contextmanager
def connected() -> Iterator[Client]:
    """A client whose errors end the command with a message."""
    _warn_of_unknown_variables()
    try:
        with Client() as client:
            yield client
    except ClientError as error:
        is_wrong_call = isinstance(error, ServiceError) and error.code == "invalid_request"
        fail(_explain(error), WRONG_CALL if is_wrong_call else FAILURE)


def _warn_of_unknown_variables() -> None:
    # The server's settings load SQLAlchemy, which would slow down every command.
    if any(
        name.upper().startswith("CAMELCARDS_") for name in os.environ.keys() - _CLIENT_VARIABLES
    ):
        from camelcards.infra.settings import unknown_variable_warnings

        note(*(f"Warning: {warning}" for warning in unknown_variable_warnings()))


def _explain(error: ClientError) -> str:
    if isinstance(error, ServiceError) and error.status == 401:
        return "The service wants a valid API key. Put one in CAMELCARDS_API_KEY."
    if isinstance(error, ServiceError) and error.errors:
        return "\n".join(list_faults(error.detail, error.errors))
    return str(error)


def find_job_or_batch(client: Client, work_id: UUID) -> Job | Batch:
    for get in (client.job, client.batch):
        try:
            return get(work_id)
        except ServiceError as error:
            if error.code != "not_found":
                raise
    raise ClientError(f"There is no job or batch {work_id}.")


def jobs_of(client: Client, work: Job | Batch) -> Iterable[Job]:
    return client.batch_jobs(work.id) if isinstance(work, Batch) else [work]
