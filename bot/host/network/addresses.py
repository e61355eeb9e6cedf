"""Resolves names, and says how far away an address is."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

import psutil

from bot.link.destinations import Destination

IpAddress = IPv4Address | IPv6Address
Scope = Literal["public", "private", "local", "link_local"]

# Some clouds serve a machine's credentials outside the link-local range.
_METADATA = {
    *map(ip_address, ("100.100.100.200", "168.63.129.16", "192.0.0.192")),
    *map(ip_address, ("fd00:ec2::254", "fd20:ce::254")),
}
_NAT64 = ip_network("64:ff9b::/96")
_LOOK_UPS = ThreadPoolExecutor(16, "resolver")
"""Apart from the host's other threads, which an agent's slow look-ups would all take."""


def scope_of(address: IpAddress, own: frozenset[IpAddress] = frozenset()) -> Scope:
    """An address's scope, given those of this machine. `local` means this machine."""
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return "local" if address in own else scope_of(inner, own)
    if address.is_loopback or address.is_unspecified or address in own:
        return "local"
    if address.is_link_local or address in _METADATA:
        return "link_local"
    is_odd = address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    return "public" if address.is_global and not is_odd else "private"


async def resolve(wanted: Destination) -> dict[IpAddress, Scope]:
    """A destination's addresses, the best first. Raises `OSError`."""
    return await asyncio.get_running_loop().run_in_executor(_LOOK_UPS, _resolve, wanted)


def _resolve(wanted: Destination) -> dict[IpAddress, Scope]:
    if wanted.address:
        found = [wanted.host]
    elif f".{wanted.host}".endswith(".localhost"):
        found = ["127.0.0.1", "::1"]
    else:
        answers = socket.getaddrinfo(wanted.host, wanted.port, type=socket.SOCK_STREAM)
        found = [str(address[0]) for *_, address in answers]
    own = frozenset(
        ip_address(entry.address.partition("%")[0])
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    )
    return {address: scope_of(address, own) for address in map(ip_address, found)}
