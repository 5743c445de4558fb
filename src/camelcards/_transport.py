"""How the client sends a request, when it sends it again, and what it raises."""

import logging
import random
from collections.abc import Mapping
from typing import Any, TypeVar

import httpx
import tenacity
from pydantic import TypeAdapter, ValidationError

from camelcards.resources.jobs import MAX_WAIT_SECONDS
from camelcards.resources.problems import Problem
from camelcards.scoring.reading.refusals import InputError

log = logging.getLogger("camelcards.client")

Model = TypeVar("Model")

_TIMEOUT = httpx.Timeout(MAX_WAIT_SECONDS + 30, connect=5)
# A service that has never answered is more likely not running than restarting.
_FIRST_CONTACT_SECONDS = 3
_NOT_CARRIED_OUT = (429, 503)
_PERHAPS_CARRIED_OUT = (502, 504)
_BACK_OFF = tenacity.wait_random_exponential(0.2, max=3)


class ClientError(Exception):
    """The base of everything that the client raises."""


class Unreachable(ClientError):
    """No camelcards service answered."""


class ServiceError(ClientError):
    """The service refused. `status`, `code` and `errors` come from its problem document."""

    status: int
    code: str
    detail: str
    errors: list[InputError]
    max_backlog: int | None
    retry_after: float | None

    def __init__(self, problem: Problem, retry_after: float | None = None) -> None:
        super().__init__(problem, retry_after)
        self.status = problem.status
        self.code = problem.code
        self.detail = problem.detail
        self.errors = problem.errors
        self.max_backlog = problem.max_backlog
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.detail


class Transport:
    def __init__(self, url: str, api_key: str | None, retry_seconds: float) -> None:
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise ClientError("The API key (CAMELCARDS_API_KEY) should be printable ASCII.")
        headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        try:
            self._http = httpx.Client(base_url=url, headers=headers, timeout=_TIMEOUT)
            is_web_address = self._http.base_url.scheme in ("http", "https")
        except httpx.InvalidURL:
            is_web_address = False
        if not is_web_address:
            raise ClientError("The service's address (CAMELCARDS_URL) should be http://HOST:PORT.")
        self._address = self._http.base_url.copy_with(userinfo=b"")
        self._retry_seconds = retry_seconds
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def fetch(self, model: type[Model], method: str, path: str, **options: Any) -> Model:
        response = self.send(method, path, **options)
        try:
            return TypeAdapter(model).validate_json(response.content)
        except ValidationError:
            raise Unreachable(f"What answers at {self._address} is not camelcards.") from None

    def send(
        self,
        method: str,
        path: str,
        *,
        idempotency_key: str | None = None,
        params: Mapping[str, Any] | None = None,
        **body: Any,
    ) -> httpx.Response:
        harmless_twice = method == "GET" or idempotency_key is not None
        job_count = len(body.get("files", ()))

        def may_repeat(error: BaseException) -> bool:
            if isinstance(error, ServiceError):
                if error.max_backlog is not None and job_count > error.max_backlog:
                    return False
                return error.status in _NOT_CARRIED_OUT or (
                    harmless_twice and error.status in _PERHAPS_CARRIED_OUT
                )
            never_sent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            return never_sent or (harmless_twice and isinstance(error, httpx.TransportError))

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(may_repeat),
            wait=_pause,
            before_sleep=self._say_why_once,
            stop=self._is_out_of_patience,
            reraise=True,
        )
        try:
            return retrying(
                self._send_once,
                method,
                path,
                headers={"Idempotency-Key": idempotency_key} if idempotency_key else {},
                params={name: value for name, value in (params or {}).items() if value is not None},
                **body,
            )
        except httpx.HTTPError as error:
            raise Unreachable(
                f"Cannot reach the service at {self._address}: {error}."
                " Is it running? CAMELCARDS_URL says where to look."
            ) from error

    def _send_once(self, method: str, path: str, **options: Any) -> httpx.Response:
        response = self._http.request(method, path, **options)
        self._has_answered = True
        if response.is_success:
            return response
        try:
            problem = Problem.model_validate_json(response.content)
        except ValidationError:
            problem = Problem(
                title=response.reason_phrase,
                status=response.status_code,
                code="http_error",
                detail=f"{self._address} answered {response.status_code} {response.reason_phrase}.",
            )
        retry_after = response.headers.get("Retry-After", "")
        raise ServiceError(problem, int(retry_after) if retry_after.isdecimal() else None)

    def _say_why_once(self, state: tenacity.RetryCallState) -> None:
        if state.attempt_number == 1 and self._has_answered:
            log.warning("The service is busy or away. Trying for up to %g s.", self._retry_seconds)

    def _is_out_of_patience(self, state: tenacity.RetryCallState) -> bool:
        if (
            not self._has_answered
            and state.idle_for + state.upcoming_sleep > _FIRST_CONTACT_SECONDS
        ):
            return True
        return (state.seconds_since_start or 0) + state.upcoming_sleep > self._retry_seconds


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, ServiceError) and error.retry_after:
        # A little more, so that clients turned away together do not come back together.
        return error.retry_after * random.uniform(1, 1.25)
    return _BACK_OFF(state)
