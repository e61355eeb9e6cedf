"""Decides which connections a sandbox may make. Nothing here reaches the network."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from bot.host.network.addresses import IpAddress, Scope
from bot.link import messages as link
from bot.link.destinations import Destination


class Refused(Exception):
    def __init__(self, wanted: Destination, cause: link.RefusalCause, address: str = "") -> None:
        super().__init__(wanted, cause)
        self.refusal = link.HostRefused(str(wanted), cause, address)


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    named: Collection[Destination] = ()
    """What the operator has named exactly. It may have any address."""
    public: Collection[Destination] = ()
    """Wildcards and default entries, which may have only public addresses."""
    is_open: bool = False
    """Every public address is allowed."""
    grants: Collection[link.HostGrant] = ()
    own_ports: Collection[int] = ()

    def admit(self, wanted: Destination) -> None:
        """Raise `Refused` for a name that is on no list.

        This comes before the name is resolved, since a look-up alone can carry a secret out.
        """
        granted = (Destination.parse(grant.destination) for grant in self.grants)
        if self.is_open or _covers((*self.named, *self.public, *granted), wanted):
            return
        if wanted.is_loopback:
            raise Refused(wanted, "own_server" if wanted.port in self.own_ports else "closed")
        raise Refused(wanted, "unlisted")

    def choose(self, wanted: Destination, found: Mapping[IpAddress, Scope]) -> list[IpAddress]:
        """Those of an admitted name's addresses that may be connected to. Raises `Refused`."""
        if wanted.port in self.own_ports and (not found or "local" in found.values()):
            raise Refused(wanted, "own_server")
        if _covers(self.named, wanted):
            return list(found)
        accepted = {grant.address for grant in self.grants if grant.destination == str(wanted)}
        inner = {address: scope for address, scope in found.items() if scope != "public"}
        if "link_local" in inner.values() or wanted.is_loopback:
            raise Refused(wanted, "closed")
        if chosen := [address for address in inner if str(address) in accepted]:
            return chosen
        for address, scope in inner.items():
            raise Refused(wanted, "local" if scope == "local" else "private", str(address))
        return list(found)


def _covers(entries: Iterable[Destination], wanted: Destination) -> bool:
    return any(entry.covers(wanted) for entry in entries)
