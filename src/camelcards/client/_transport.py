"""The client's HTTP layer: requests, retries, proxies and errors."""

import logging
import random
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from ipaddress import ip_address, ip_network
from typing import Any, TypeVar
from urllib.request import getproxies, proxy_bypass

import httpx
import socksio
import tenacity
from pydantic import TypeAdapter, ValidationError

from camelcards.schemas.jobs import MAX_WAIT_SECONDS
from camelcards.schemas.problems import Problem
from camelcards.scoring.parser.errors import InputError

log = logging.getLogger("camelcards.client")

Model = TypeVar("Model")

# Less than the API allows, since nginx by default gives up on a reply after those same 60 seconds.
WAIT_STEP_SECONDS = 50
_TIMEOUT = httpx.Timeout(MAX_WAIT_SECONDS + 30, connect=5)
NO_READ_TIMEOUT = httpx.Timeout(None, connect=_TIMEOUT.connect)
# A service that has never answered is more likely not running than restarting.
_FIRST_CONTACT_SECONDS = 3
_ALWAYS_RETRY_STATUSES = (429, 503)
_RETRY_IF_IDEMPOTENT_STATUSES = (502, 504)
_CUT_OFF = (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError)
_MAX_CUT_OFF_UPLOADS = 3
_HOST_NAME_OR_IPV6 = re.compile(rb"([\w-]{1,63}\.)*[\w-]{1,63}\.?|.*:.*")
_BACK_OFF = tenacity.wait_random_exponential(0.2, max=3)


class ClientError(Exception):
    """The base of everything that the client raises."""


class Unreachable(ClientError):
    """No camelcards service answered."""


class UploadCutOff(Unreachable):
    """The service is up, but a proxy keeps closing the connection during this upload."""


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
        api_key = (api_key or "").strip()
        if not (api_key.isascii() and api_key.isprintable()):
            raise ClientError("The API key (CAMELCARDS_API_KEY) should be printable ASCII.")
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        if not is_service_url(url):
            raise ClientError(
                "The service's address (CAMELCARDS_URL) should be http://HOST:PORT,"
                " with a port from 1 to 65535 and no query."
            )
        base_url = httpx.URL(url)
        proxy = _proxy_for(base_url)
        try:
            # Plain HTTP needs no certificates, so a wrong setting for them should not stop it.
            transport = httpx.HTTPTransport(proxy=proxy, verify=base_url.scheme == "https")
        except OSError as error:
            raise ClientError(f"Cannot load the certificates in SSL_CERT_FILE: {error}") from None
        self._http = httpx.Client(
            base_url=base_url, headers=headers, timeout=_TIMEOUT, transport=transport
        )
        self._address = str(base_url.copy_with(userinfo=b""))
        self._advice = "Is it running? CAMELCARDS_URL says where to look."
        if proxy:
            self._address += f" through the proxy {proxy.url}"
            self._advice = f"Check {_proxy_settings(base_url)}, or add {base_url.host} to NO_PROXY."
        self._retry_seconds = retry_seconds
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def fetch(self, model: type[Model], method: str, path: str, **options: Any) -> Model:
        response = self.send(method, path, **options)
        try:
            return TypeAdapter(model).validate_json(response.content)
        except ValidationError:
            raise self._not_camelcards() from None

    def send(
        self,
        method: str,
        path: str,
        *,
        idempotency_key: str | None = None,
        params: Mapping[str, Any] | None = None,
        **body: Any,
    ) -> httpx.Response:
        is_idempotent = method == "GET" or idempotency_key is not None
        job_count = len(body.get("files", ()))
        cut_off_count = 0

        def should_retry(error: BaseException) -> bool:
            nonlocal cut_off_count
            if job_count and isinstance(error, _CUT_OFF) and self._is_up():
                cut_off_count += 1
                return cut_off_count < _MAX_CUT_OFF_UPLOADS
            if isinstance(error, ServiceError):
                if error.max_backlog is not None and job_count > error.max_backlog:
                    return False
                return error.status in _ALWAYS_RETRY_STATUSES or (
                    is_idempotent and error.status in _RETRY_IF_IDEMPOTENT_STATUSES
                )
            never_sent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            return never_sent or (is_idempotent and isinstance(error, httpx.TransportError))

        def warn_once(state: tenacity.RetryCallState) -> None:
            if state.attempt_number == 1 and self._has_answered and not cut_off_count:
                seconds = self._retry_seconds
                log.warning("The service is busy or unavailable. Trying for up to %g s.", seconds)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(should_retry),
            wait=_retry_delay,
            before_sleep=warn_once,
            stop=self._should_stop_retrying,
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
        except httpx.InvalidURL as error:
            raise ClientError(f"The request does not fit in an address: {error}.") from None
        except (httpx.HTTPError, socksio.SOCKSError) as error:
            if cut_off_count == _MAX_CUT_OFF_UPLOADS:
                raise UploadCutOff(f"{self._address} keeps hanging up on the upload.") from error
            advice = self._advice
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "Its certificate is not trusted. SSL_CERT_FILE names the ones that are."
            raise Unreachable(
                f"Cannot reach the service at {self._address}: {str(error).rstrip('.')}. {advice}"
            ) from error

    def download(self, path: str, params: Mapping[str, Any]) -> Iterator[bytes]:
        """Stream a CSV. It is not retried once it has begun, or the caller would get rows twice."""
        with closing(self.send("GET", path, params=params, stream=True)) as response:
            if not response.headers.get("Content-Type", "").startswith("text/csv"):
                raise self._not_camelcards()
            try:
                yield from response.iter_bytes()
            except httpx.HTTPError as error:
                raise Unreachable(
                    f"The export from {self._address} broke off. Try again."
                ) from error

    def _not_camelcards(self) -> Unreachable:
        return Unreachable(f"What answers at {self._address} is not camelcards.")

    def _is_up(self) -> bool:
        try:
            return self._http.get("/healthz", timeout=_TIMEOUT.connect).is_success
        except httpx.HTTPError:
            return False

    def _send_once(
        self, method: str, path: str, stream: bool = False, **options: Any
    ) -> httpx.Response:
        response = self._http.send(self._http.build_request(method, path, **options), stream=stream)
        self._has_answered = True
        if response.is_success:
            return response
        try:
            problem = Problem.model_validate_json(response.read())
        except ValidationError:
            problem = Problem(
                title=response.reason_phrase,
                status=response.status_code,
                code="http_error",
                detail=f"{self._address} answered {response.status_code} {response.reason_phrase}.",
            )
        seconds = response.headers.get("Retry-After", "")
        raise ServiceError(problem, int(seconds) if seconds.isdecimal() else None)

    def _should_stop_retrying(self, state: tenacity.RetryCallState) -> bool:
        if (
            not self._has_answered
            and state.idle_for + state.upcoming_sleep > _FIRST_CONTACT_SECONDS
        ):
            return True
        return (state.seconds_since_start or 0) + state.upcoming_sleep > self._retry_seconds


def is_service_url(text: str) -> bool:
    """Check an address, because httpx accepts an empty or malformed host, and any port."""
    try:
        url = httpx.URL(text)
        return (
            url.scheme in ("http", "https")
            and text.count("://") == 1
            and bool(url.host and _HOST_NAME_OR_IPV6.fullmatch(url.raw_host))
            and (url.port is None or 1 <= url.port <= 65535)
            and b"?" not in url.raw_path
        )
    except (httpx.InvalidURL, UnicodeError):
        return False


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """Choose the proxy, because httpx ignores the ranges that NO_PROXY is documented to take."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    for exempt in proxies.get("no", "").replace(",", " ").split():
        with suppress(ValueError):
            if ip_address(url.host) in ip_network(exempt, strict=False):
                return None
    try:
        return httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}")
    except (ValueError, httpx.InvalidURL):
        raise ClientError(
            f"The proxy ({_proxy_settings(url)}) should be http://HOST:PORT or socks5://HOST:PORT."
        ) from None


def _proxy_settings(url: httpx.URL) -> str:
    return f"{url.scheme.upper()}_PROXY or ALL_PROXY"


def _retry_delay(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, ServiceError) and error.retry_after:
        # Jitter, so that clients that were refused together do not retry together.
        return error.retry_after * random.uniform(1, 1.25)
    return _BACK_OFF(state)
