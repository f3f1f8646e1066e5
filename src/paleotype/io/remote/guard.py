"""The address guard: what a public server lists, or redirects to, must be public too."""

import socket
from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address, ip_network

from paleotype.errors import UnreadableImageError

# IPv6 addresses whose last 32 bits are an IPv4 address: mapped, compatible and translated ones.
HOLDING_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "::/96", "64:ff9b::/96")))


def is_public(address: str) -> bool:
    """Tell whether an IP address is on the open internet, and not this machine's or its network's."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if any(ip in network for network in HOLDING_IPV4):
            return is_public(str(ip_address(ip.packed[-4:])))
        if ip.sixtofour:
            return is_public(str(ip.sixtofour))
        if ip.is_site_local or ip.is_reserved:
            return False
    return ip.is_global and not ip.is_multicast


def addresses_of(host: str) -> list[str]:
    """Look up a host's IP addresses. There are none for a name that only a proxy can resolve."""
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return []


def require_public(host: str, addresses: Iterable[str]) -> None:
    """Raise if any of a host's addresses is private."""
    if not all(map(is_public, addresses)):
        raise UnreadableImageError(
            f"a public server points to {host}, which is a private address, so it is not fetched;"
            " if you trust it, name that address yourself, or save the document and give the file"
        )
