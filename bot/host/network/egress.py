"""Gives a sandbox its network."""

import asyncio
import contextlib
import socket
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from bot.host.network.streams import Stream, splice
from bot.host.system.loopback import Address, Handler, Ports
from bot.host.system.site import Site
from bot.link import messages as link
from bot.link.destinations import Destination

SERVICES: dict[Address, Handler] = {}
"""The host's own servers, which answer in every sandbox at the address that they have outside."""


@dataclass(frozen=True, slots=True)
class SessionNetwork:
    listed: tuple[str, ...]

    async def ports(self, env: Mapping[str, str]) -> Ports:
        handlers: dict[Address, Handler] = {}
        for entry in map(Destination.parse, self.listed):
            if entry.is_loopback and entry.port:
                for host in ("127.0.0.1", "::1") if entry.host == "localhost" else (entry.host,):
                    handlers[host, entry.port] = partial(_forward, entry)
        return Ports(handlers | SERVICES, {})


def online(site: Site, session: str, workspace: link.WorkspaceSpec) -> Site:
    """The same site with the session's network. Without this, a sandbox has none at all."""
    if not (site.sandbox and workspace.sandbox) or site.sandbox.network:
        return site
    network = SessionNetwork(workspace.sandbox.network)
    return replace(site, sandbox=replace(site.sandbox, network=network))


async def _forward(target: Destination, connection: socket.socket) -> None:
    inside = Stream(*await asyncio.open_connection(sock=connection))
    with contextlib.closing(inside.writer), contextlib.suppress(OSError):
        outside = Stream(*await asyncio.open_connection(target.host, target.port))
        with contextlib.closing(outside.writer):
            await splice(inside, outside)
