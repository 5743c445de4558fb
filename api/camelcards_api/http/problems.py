"""Turn an exception into an RFC 9457 problem document."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from camelcards import errors
from camelcards.schemas.problems import Problem
from camelcards.scoring.parser.errors import InvalidInput

MEDIA_TYPE = "application/problem+json"
EXPECTED_ERRORS = (errors.Refusal, InvalidInput, RequestValidationError, ClientDisconnect)

_RETRY_AFTER_SECONDS = 2
_MAX_ERRORS_LISTED = 5
_STATUS_OF_REFUSAL: dict[type[errors.Refusal], int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.UploadStalled: 408,
    errors.Conflict: 409,
    errors.Gone: 410,
    errors.TooLarge: 413,
    errors.BadRequest: 422,
    errors.BacklogFull: 429,
    errors.Unavailable: 503,
}


def describe(error: Exception) -> Problem:
    match error:
        case InvalidInput():
            return _problem(422, "invalid_input", str(error), errors=error.errors)
        case errors.BacklogFull():
            return _problem(429, error.code, str(error), max_backlog=error.max_backlog)
        case errors.Refusal():
            status = next(s for kind, s in _STATUS_OF_REFUSAL.items() if isinstance(error, kind))
            return _problem(status, error.code, str(error))
        case RequestValidationError() if error.errors()[0]["loc"][0] == "path":
            return _problem(404, "not_found", "There is nothing at this address.")
        case RequestValidationError():
            faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
            return _problem(422, "invalid_request", describe_validation_errors(faults))
        case HTTPException():
            return _problem(
                error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail
            )
        case ClientDisconnect():
            return _problem(400, "bad_request", "The request was cut short.")
        case _:
            return _problem(500, "internal_error", "The service failed. Its log has the cause.")


def _problem(status: int, code: str, detail: str, **more: Any) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail, **more)


def describe_validation_errors(faults: Iterable[Mapping[str, Any]]) -> str:
    """Put pydantic's errors in a sentence, without the values, which may be huge."""
    named = []
    for fault in list(faults)[:_MAX_ERRORS_LISTED]:
        field = ".".join(map(str, fault["loc"]))[:80]
        message = errors.reason_of(fault)
        named.append(f"{field}: {message}" if field else message)
    return "; ".join(named)


@contextmanager
def refusing_invalid(prefix: str = "") -> Iterator[None]:
    """Refuse the request if pydantic finds fault with a value in the block."""
    try:
        yield
    except ValidationError as error:
        faults = describe_validation_errors(error.errors(include_input=False))
        raise errors.BadRequest(prefix + faults) from None


def headers_for(problem: Problem) -> dict[str, str]:
    if problem.status == 401:
        # Basic comes first because a browser asks for a password only if it does.
        return {"WWW-Authenticate": 'Basic realm="camelcards", Bearer realm="camelcards"'}
    if problem.status == 408:
        return {"Connection": "close"}
    if problem.status in (429, 503):
        return {"Retry-After": str(_RETRY_AFTER_SECONDS)}
    return {}


def problem_response(problem: Problem) -> JSONResponse:
    document = problem.model_dump(
        mode="json", exclude={"max_backlog"} if problem.max_backlog is None else None
    )
    return JSONResponse(document, problem.status, headers_for(problem), MEDIA_TYPE)
