"""A typed client for the HTTP API.

    with Client() as client:
        job = client.submit(Path("input.txt").read_bytes(), wait=30)
        print(job.answers)

A request is repeated while the service is busy or briefly unavailable, if repeating it is safe.
"""

import os

from camelcards.client._boards import BoardMethods
from camelcards.client._events import EventMethods
from camelcards.client._jobs import JobMethods
from camelcards.client._players import PlayerClient, PlayerMethods
from camelcards.client._transport import ClientError, ServiceError, Transport, Unreachable
from camelcards.client._webhooks import WebhookMethods
from camelcards.infra.settings_files import read_setting_file
from camelcards.schemas.boards import (
    Board,
    EntryJob,
    PeriodSummary,
    RaceRow,
    Standings,
    Verdict,
    WinningsRow,
)
from camelcards.schemas.events import Event
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import Batch, Job
from camelcards.schemas.players import JudgedClaim, OwnVerdict, Play, PlayerLink
from camelcards.schemas.profiles import PlayerExport, PlayerSummary, Profile
from camelcards.schemas.projects import Limits, Project, Usage
from camelcards.schemas.webhooks import CreatedWebhook, Delivery, Webhook

__all__ = [
    "Batch",
    "Board",
    "Client",
    "ClientError",
    "CreatedWebhook",
    "Delivery",
    "EntryJob",
    "Event",
    "Filters",
    "Job",
    "JudgedClaim",
    "Limits",
    "OwnVerdict",
    "PeriodSummary",
    "Play",
    "PlayerClient",
    "PlayerExport",
    "PlayerLink",
    "PlayerSummary",
    "Profile",
    "Project",
    "RaceRow",
    "ServiceError",
    "Standings",
    "Unreachable",
    "Usage",
    "Verdict",
    "Webhook",
    "WinningsRow",
]

_DEFAULT_URL = "http://127.0.0.1:8000"


class Client(JobMethods, BoardMethods, PlayerMethods, EventMethods, WebhookMethods):
    """`url` and `api_key` default to `CAMELCARDS_URL` and `CAMELCARDS_API_KEY`, or to the
    contents of the files in `CAMELCARDS_URL_FILE` and `CAMELCARDS_API_KEY_FILE`.

    `retry_seconds` is how long one request is repeated before its error is raised. Every `wait`
    is in seconds, and may be longer than the API's limit of 60, or `math.inf`.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, retry_seconds: float = 120
    ) -> None:
        self._transport = Transport(
            url or _setting("CAMELCARDS_URL") or _DEFAULT_URL,
            api_key or _setting("CAMELCARDS_API_KEY"),
            retry_seconds,
        )

    def project(self) -> Project:
        """Return the name, usage and limits of the project that the key belongs to."""
        return self._transport.fetch(Project, "GET", "/v1/project")


def _setting(variable: str) -> str | None:
    return read_setting_file(variable, os.environ, ClientError) or os.environ.get(variable)
