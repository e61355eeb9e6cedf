"""Decides which connections a sandbox may make. Nothing here reaches the network."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from ipaddress import ip_address

from bot.host.network.addresses import IpAddress, Scope, scope_of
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
    """The ports of the bot's server on this machine, which are never allowed."""
    own_names: Collection[Destination] = ()
    """The public names of the bot's server. One is allowed only if named, as for a forge there."""

    def admit(self, wanted: Destination) -> None:
        """Raise `Refused` for a name that is on no list.

        This comes before the name is resolved, since a look-up alone can carry a secret out.
        """
        if _covers(self.own_names, wanted) and not _covers(self.named, wanted):
            raise Refused(wanted, "own_server")
        entries = *self.named, *self.public, *map(_destination_of, self.grants)
        if self.is_open or _covers(entries, wanted):
            return
        # An address needs no look-up, so the refusal can already say what kind it is.
        if address := ip_address("127.0.0.1") if wanted.is_loopback else wanted.address:
            self.choose(wanted, {address: scope_of(address)})
        raise Refused(wanted, "unlisted")

    def choose(self, wanted: Destination, found: Mapping[IpAddress, Scope]) -> list[IpAddress]:
        """Those of an admitted name's addresses that may be connected to. Raises `Refused`."""
        if wanted.port in self.own_ports and (not found or "local" in found.values()):
            raise Refused(wanted, "own_server")
        if _covers(self.named, wanted):
            return list(found)
        accepted = {it.address for it in self.grants if _destination_of(it).covers(wanted)}
        inner = {address: scope for address, scope in found.items() if scope != "public"}
        if "link_local" in inner.values() or wanted.is_loopback:
            raise Refused(wanted, "closed")
        if chosen := [address for address in inner if str(address) in accepted]:
            return chosen
        for address, scope in inner.items():
            raise Refused(wanted, "local" if scope == "local" else "private", str(address))
        return list(found)


def _destination_of(grant: link.HostGrant) -> Destination:
    return Destination.parse(grant.destination)


def _covers(entries: Iterable[Destination], wanted: Destination) -> bool:
    return any(entry.covers(wanted) for entry in entries)
