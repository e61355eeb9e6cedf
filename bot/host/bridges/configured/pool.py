"""One session's servers, which start before its agent does and end with it."""

import asyncio
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.host.bridges.configured.client import McpClient, Unavailable
from bot.host.bridges.configured.programs import Program
from bot.host.bridges.declarations import Json
from bot.host.permissions.passes import is_spelling, spellings
from bot.host.system.site import Site
from bot.link.environment import ALLOWED, pick
from bot.link.mcp import McpProblem, McpServerSpec
from bot.link.paths import HostPaths

log = logging.getLogger(__name__)

START_WAIT = 10.0
"""Seconds for which a turn waits for its servers. A slower one is there for a later turn."""

Listings = dict[str, dict[str, Json]]
"""The tools of each server, by name."""


def alias_of(name: str) -> str:
    """A second name, for an agent that cannot replace its user's server of the first."""
    return f"{name}_crewline"


@dataclass(slots=True)
class _Member:
    client: McpClient
    attempt: asyncio.Task[None] | None = None
    problem: McpProblem = "not_ready"
    """Why it is not open, if it is not."""
    is_slow: bool = False
    """It has kept a turn waiting in vain, and so no other waits for it."""

    async def connect(self) -> None:
        try:
            await self.client.connect()
        except Unavailable as error:
            log.warning("The MCP server %s %s", self.client.spec.name, error)
            self.problem = error.problem
        else:
            self.is_slow, self.problem = False, "not_ready"

    async def close(self) -> None:
        if self.attempt:
            self.attempt.cancel()
            await asyncio.wait([self.attempt])
        await self.client.close()


@dataclass(slots=True)
class ServerPool:
    calls: dict[tuple[str, str], asyncio.Task[Json]] = field(default_factory=dict)
    """The open calls, by their server and the agent's id for them."""
    _members: dict[str, _Member] = field(default_factory=dict)

    @property
    def listings(self) -> Listings:
        """Of the servers that have answered. One that has ended since is started by a call."""
        clients = {name: member.client for name, member in self._members.items()}
        return {name: it.tools for name, it in clients.items() if it.tools is not None}

    def client(self, name: str) -> McpClient | None:
        return member.client if (member := self._members.get(name)) else None

    def has_tool(self, name: str) -> bool:
        """Whether this is an agent's name for one of the tools. No agent's own starts so."""
        return name.startswith("mcp_") and any(
            is_spelling(name, (*spellings(server, tool), *spellings(alias_of(server), tool)))
            for server, tools in self.listings.items()
            for tool in tools
        )

    async def update(
        self, specs: Sequence[McpServerSpec], site: Site, paths: HostPaths
    ) -> dict[str, McpProblem]:
        """Run these servers and no others. Return what is wrong with those that are not ready."""
        programs = [Program(spec, site, paths, pick(os.environ, ALLOWED)) for spec in specs]
        await self._close(
            {n for n, it in self._members.items() if it.client.program not in programs}
        )
        attempts = {}
        for program in programs:
            member = self._members.setdefault(program.spec.name, _Member(McpClient(program)))
            if not member.client.is_open:
                if not member.attempt or member.attempt.done():
                    member.attempt = asyncio.create_task(member.connect())
                attempts[program.spec.name] = member.attempt
        if awaited := [it for name, it in attempts.items() if not self._members[name].is_slow]:
            await asyncio.wait(awaited, timeout=START_WAIT)
        for name, attempt in attempts.items():
            self._members[name].is_slow = not attempt.done()
        return {name: it.problem for name, it in self._members.items() if not it.client.is_open}

    async def close(self) -> None:
        await self._close(set(self._members))

    async def _close(self, names: set[str]) -> None:
        ending = [call for (name, _), call in self.calls.items() if name in names]
        members = [self._members.pop(name) for name in names]
        for call in ending:
            call.cancel()
        await asyncio.shield(asyncio.gather(*(member.close() for member in members)))
