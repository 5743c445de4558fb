"""The service's public URL, and the Host and CSRF checks."""

import ipaddress
import re
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request

from camelcards.errors import Forbidden
from camelcards.infra.settings import Settings

SAFE_METHODS = ("GET", "HEAD")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")


class Site:
    def __init__(self, settings: Settings, allow_anonymous: bool) -> None:
        # Without the setting, an address is just a path, which the caller's own URL completes.
        self.url = settings.public_url or ""
        self._public = urlsplit(self.url)
        self.root = self._public.path
        self._allowed_hosts = settings.allowed_hosts
        self._allow_anonymous = allow_anonymous

    def check_host(self, request: Request) -> None:
        """Prevent DNS rebinding on a service without keys.

        Another site can point its own name at this machine. The browser then lets its scripts
        read our replies, and only the Host header shows it.
        """
        host = _host_name(request)
        if self._allowed_hosts:
            allowed = host in self._allowed_hosts
        else:
            allowed = self._allow_anonymous or is_loopback(host)
        if not allowed and host != self._public.hostname:
            raise Forbidden(
                "host_not_allowed",
                "Without API keys the service answers only to CAMELCARDS_PUBLIC_URL and"
                " CAMELCARDS_ALLOWED_HOSTS, by default the loopback names.",
            )

    def refuse_cross_site(self, request: Request) -> None:
        if self._is_cross_site(request):
            raise Forbidden(
                "cross_site_request",
                "Pages of other sites may not use this service."
                " If this is its own page behind a proxy, set CAMELCARDS_PUBLIC_URL.",
            )

    def _is_cross_site(self, request: Request) -> bool:
        """Return whether another site's page sent this request. A followed link does not count."""
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        # Sec-Fetch-Site is reliable even behind a proxy that rewrites Host.
        if site == "same-origin":
            return False
        if site not in (None, "none") and request.method not in SAFE_METHODS:
            return True
        if not origin or origin == self.url.removesuffix(self.root):
            return False
        # A proxy may drop the port from Host, so under the public name only the setting counts.
        if _host_name(request) == self._public.hostname:
            return True
        return origin.lower().partition("://")[2] != request.headers.get("host", "").lower()


def _host_name(request: Request) -> str:
    return re.sub(r":[0-9]*$", "", request.headers.get("host", "").lower()).strip("[]")
