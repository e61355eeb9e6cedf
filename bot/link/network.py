"""What the gateway and a host tell each other of a sandbox's network."""

from typing import Literal

from msgspec import field

from bot.link.record import Record
from bot.link.values import WorkspaceSpec

MAX_REFUSED = 10
"""Refused hosts that are reported for one turn."""

RefusalCause = Literal["unlisted", "private", "local", "closed", "own_server"]
"""`local` is an address of the host's machine, and `closed` one that only bot.yaml can open."""


class HostRefused(Record, frozen=True, tag="HostRefused"):
    """The sandbox refused a connection, during this turn or after its end."""

    destination: str
    cause: RefusalCause = "unlisted"
    address: str = ""
    """The private or local address that the name has."""


class HostGrant(Record, frozen=True, tag="HostGrant"):
    """A destination that an owner has allowed from a chat."""

    destination: str
    address: str = ""
    """The one address that it may have besides public ones. The owner was shown it."""


class NetworkRules(Record, frozen=True, tag="NetworkRules"):
    """All that owners have allowed. It replaces the last, and holds for running agents too."""

    sessions: dict[str, tuple[HostGrant, ...]] = field(default_factory=dict)
    workspaces: dict[str, tuple[HostGrant, ...]] = field(default_factory=dict)
    """By `workspace_key`."""
    own_ports: tuple[int, ...] = ()
    """The ports of the gateway's HTTP server, which no sandbox may reach."""
    own_urls: tuple[str, ...] = ()
    """Where a reverse proxy offers that server."""


def workspace_key(spec: WorkspaceSpec) -> str:
    """What both ends call a workspace. One without a name is on the gateway's own machine."""
    return spec.name or spec.path
