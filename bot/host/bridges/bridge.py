"""One session's bridge: which of the user's servers stay outside, and the processes of those."""

import asyncio
import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from bot.base.masking import Mask
from bot.base.secrecy import is_secret
from bot.host.bridges import outside, own_sandbox
from bot.host.bridges.connections import Connection
from bot.host.bridges.declarations import (
    HttpServer,
    McpServer,
    StdioServer,
    expanded,
    is_expandable,
    references,
)
from bot.host.bridges.listings import Annotations
from bot.host.bridges.placement import Placement, placement_of
from bot.host.bridges.tool_settings import ToolSettings
from bot.host.system.processes import Process
from bot.host.system.site import Site
from bot.host.toolchains.equipment import with_programs
from bot.link.environment import ALLOWED, pick
from bot.link.paths import HostPaths

ROUTE = "/bridge"
MAX_CONNECTIONS = 8
"""For each server. Some agents connect again for each subagent, and never disconnect."""


@dataclass(slots=True)
class Bridge:
    url: str = ""
    """The URL of the host's tool server."""
    token: str = field(default="", repr=False)
    servers: dict[str, McpServer] = field(default_factory=dict)
    """The servers that the agent reaches only through the host, with their secrets."""
    unexpandable: frozenset[str] = frozenset()
    """Those that are refused, because a `${…}` in their settings cannot be filled in."""
    placements: dict[str, Placement] = field(default_factory=dict)
    tool_settings: ToolSettings = field(default_factory=ToolSettings)
    annotations: Annotations = field(default_factory=dict)
    inside: tuple[StdioServer, ...] = ()
    """The servers that the agent starts itself, so its sandbox must show their programs."""
    withheld: frozenset[str] = frozenset()
    """The variables from which `servers` take their secrets. The agent must not get them."""
    connections: dict[str, Connection] = field(default_factory=dict)
    endpoints: dict[str, str] = field(default_factory=dict, repr=False)
    """The URL to which each open SSE stream wants messages sent, by the key that the agent has."""
    _environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    _agent_site: Site | None = None
    """Where the agent runs, once it has been started."""
    _agents: dict[Process, asyncio.Task[None]] = field(default_factory=dict)

    def offer(
        self, declared: Mapping[str, McpServer], variables: Mapping[str, str]
    ) -> dict[str, McpServer]:
        """Return what a sandboxed agent is told in place of each server, under the same name.

        `variables` are the agent's own, with their real values. Nothing starts until it connects.
        """
        self._environ = environ = {**pick(os.environ, ALLOWED), **variables}
        told, self.servers, self.withheld = {}, {}, frozenset()
        for name, written in declared.items():
            told[name] = server = expanded(written, environ)
            hidden = {it for it in references(written) if is_secret(it, environ.get(it, ""))}
            used = {it: environ[it] for it in hidden}
            self.placements[name] = placement_of(name, server, used)
            if self.placements[name] != "inside":
                self.servers[name] = server
                self.withheld |= hidden
                told[name] = HttpServer(
                    f"{self.url}{ROUTE}/{quote(name, safe='')}",
                    {"Authorization": f"Bearer {self.token}"},
                    is_sse=isinstance(server, HttpServer) and server.is_sse,
                )
        self.unexpandable = frozenset(it for it in self.servers if not is_expandable(declared[it]))
        self.inside = tuple(it for it in told.values() if isinstance(it, StdioServer))
        return told

    async def connect(self, name: str, server: StdioServer, site: Site, paths: HostPaths) -> str:
        """Start a server for one client, and return the connection's key. Raises `Failed`."""
        if is_outside := self.placements[name] == "outside":
            process = await outside.start(server, self._environ, site, paths)
        else:
            process = await own_sandbox.start(name, server, self._agent_site or site)
        key = secrets.token_urlsafe(12)
        earlier = [it for it, found in self.connections.items() if found.name == name]
        mask = Mask((*server.args, *server.env.values()))
        self.connections[key] = Connection(name, process, mask, is_outside=is_outside)
        if len(earlier) >= MAX_CONNECTIONS:
            await self.disconnect(min(earlier, key=lambda it: self.connections[it].priority))
        return key

    async def disconnect(self, key: str) -> None:
        if connection := self.connections.pop(key, None):
            await connection.close()

    async def start_agent(self, site: Site, argv: Sequence[str], env: Mapping[str, str]) -> Process:
        """Start the agent that was told of the servers, with the programs of those inside."""
        self._agent_site = site
        if commands := [(it.cwd, (it.command, *it.args)) for it in self.inside]:
            site = await asyncio.to_thread(with_programs, site, commands, env)
        agent = await site.start(argv, env)
        if self.servers:
            self._agents[agent] = asyncio.create_task(self._follow(agent))
        return agent

    async def close(self) -> None:
        """End the servers, and wait for them. The agent must have been ended."""
        ending = (task for agent, task in self._agents.items() if not agent.is_running)
        await asyncio.gather(*ending, *map(self.disconnect, list(self.connections)))

    async def _follow(self, agent: Process) -> None:
        """End the servers when the last of the agent's processes ends, for whatever reason."""
        await agent.wait()
        if not any(process.is_running for process in self._agents):
            await asyncio.gather(*map(self.disconnect, list(self.connections)))
        del self._agents[agent]
