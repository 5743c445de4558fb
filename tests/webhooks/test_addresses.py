"""The guard as a pure function. Nothing here is connected to or looked up."""

from ipaddress import ip_network

import pytest

from camelcards.infra.settings import Settings
from camelcards.webhooks.addresses import may_reach

SPECIAL_IPV4 = """
    0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12
    192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24
    203.0.113.0/24 224.0.0.0/4 240.0.0.0/4
"""
SPECIAL_IPV6 = """
    ::/96 ::1/128 ::ffff:0:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16
    3fff::/20 5f00::/16 fc00::/7 fe80::/10 fec0::/10 ff00::/8
"""


def spellings(cidr):
    network = ip_network(cidr)
    samples = [network[0], network[network.num_addresses // 2], network[-1]]
    prefixes = ["", "::ffff:", "64:ff9b::"] if network.version == 4 else [""]
    return [f"{prefix}{address}" for address in samples for prefix in prefixes]


@pytest.mark.parametrize("cidr", (SPECIAL_IPV4 + SPECIAL_IPV6).split())
def test_a_special_range_is_refused_unless_it_is_allowed(cidr):
    for address in spellings(cidr):
        assert not may_reach(address, []), address
        assert may_reach(address, [ip_network(cidr)]), address


@pytest.mark.parametrize("cidr", ["11.0.0.0/8", "172.32.0.0/16", "223.0.0.0/8", "2a00::/12"])
def test_public_addresses_need_no_setting(cidr):
    assert all(may_reach(address, []) for address in spellings(cidr))


def test_the_setting_opens_only_what_it_lists():
    allowed = Settings(webhook_allowed_networks="10.1.0.0/16, ::1,").webhook_allowed_networks
    addresses = ["10.1.2.3", "::1", "10.2.0.0", "127.0.0.1", "0.0.0.1", "fe80::1%eth0"]
    assert [each for each in addresses if may_reach(each, allowed)] == addresses[:2]
