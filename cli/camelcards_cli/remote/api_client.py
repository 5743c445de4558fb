"""The commands' connection to a service."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from camelcards.scoring.parser.errors import list_faults
from camelcards_cli.output.terminal import FAILURE, WRONG_CALL, fail, note

if TYPE_CHECKING:
    from camelcards.client import Client

_CLIENT_VARIABLES = {
    f"CAMELCARDS_{name}" for name in ("URL", "URL_FILE", "API_KEY", "API_KEY_FILE")
}


@contextmanager
def connected() -> Iterator["Client"]:
    """Yield a client whose errors end the command with a message."""
    # Imported here, so that the commands that need no service start quickly.
    from camelcards.client import Client, ClientError, ServiceError

    _warn_of_unknown_variables()
    try:
        with Client() as client:
            yield client
    except ServiceError as error:
        if error.status == 401:
            fail("The service wants a valid API key. Put one in CAMELCARDS_API_KEY.")
        status = WRONG_CALL if error.code == "invalid_request" else FAILURE
        fail("\n".join(list_faults(error.detail, error.errors)), status)
    except ClientError as error:
        fail(str(error))


def _warn_of_unknown_variables() -> None:
    # The server's settings load SQLAlchemy, which would slow down every command.
    if any(
        name.upper().startswith("CAMELCARDS_") for name in os.environ.keys() - _CLIENT_VARIABLES
    ):
        from camelcards.infra.settings import unknown_variable_warnings

        note(*(f"Warning: {warning}" for warning in unknown_variable_warnings()))
