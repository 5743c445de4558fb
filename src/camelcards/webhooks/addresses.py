"""Which IP addresses a webhook may connect to: the guard against server-side request forgery."""

from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from pydantic import HttpUrl

from camelcards.errors import BadRequest

Networks = Sequence[IPv4Network | IPv6Network]

# The last 32 bits of these are an IPv4 address, and that is where a connection ends up.
_CARRYING_IPV4 = (IPv6Network("::ffff:0:0/96"), IPv6Network("64:ff9b::/96"))
_IPV6_UNICAST = IPv6Network("2000::/3")
# `is_global` lets these through, on some versions of Python or on all.
_SPECIAL = (
    ip_network("168.63.129.16/32"),  # Azure's services for its own machines
    ip_network("192.0.0.0/24"),  # Protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("224.0.0.0/4"),  # Multicast
    ip_network("2001::/23"),  # Protocol assignments, with Teredo
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),  # Documentation
)


def may_reach(host: str, allowed: Networks) -> bool:
    """Say whether a webhook may connect to `host`, which is an IP address."""
    address = ip_address(host)
    if any(address in network for network in _CARRYING_IPV4):
        address = IPv4Address(address.packed[-4:])
    return _is_public(address) or any(address in network for network in allowed)


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    return (
        address.is_global
        and (address.version == 4 or address in _IPV6_UNICAST)
        and not any(address in network for network in _SPECIAL)
    )


def not_public(host: str) -> str:
    return (
        f"{host} is not a public address."
        " To allow it, list its network in the service's CAMELCARDS_WEBHOOK_ALLOWED_NETWORKS."
    )


def refuse_private_url(url: str, allowed: Networks) -> None:
    """Refuse a private URL early. Each connection is checked too, since DNS can change."""
    host = str(HttpUrl(url).host).strip("[]")
    is_localhost = host.rstrip(".").rpartition(".")[2] == "localhost"
    addresses = ["127.0.0.1", "::1"] if is_localhost else [host]
    with suppress(ValueError):  # The host is a name, not an IP address.
        if not any(may_reach(address, allowed) for address in addresses):
            raise BadRequest(f"url: {not_public(host)}")
