"""Starts the program of a server, where the agent can neither read nor change it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.host.bridges import outside, own_sandbox
from bot.host.bridges.declarations import StdioServer
from bot.host.bridges.placement import works_on_files
from bot.host.system.processes import Process
from bot.host.system.site import Site
from bot.link.mcp import McpServerSpec
from bot.link.paths import HostPaths


@dataclass(frozen=True, slots=True)
class Program:
    """One that works on files reaches no more than its agent does. Any other runs as the user."""

    spec: McpServerSpec
    agent_site: Site
    paths: HostPaths
    environ: Mapping[str, str] = field(repr=False)

    async def start(self) -> Process:
        """Raises `Failed`."""
        name, server, site = self.spec.name, self._server, self.agent_site
        if self._has_nothing_to_lose:
            return await own_sandbox.start(name, replace(server, cwd=server.cwd or "."), site)
        argv, cwd, env = await self._prepare()
        if self._works_on_files:
            argv = [str(site.folder) if word == "." else word for word in argv]
            if site.sandbox:
                # In the checkout, `npx` or `python -m` could hand its secret to the agent's code.
                away = replace(server, args=tuple(argv[1:]), cwd=server.cwd or "/tmp")
                return await own_sandbox.start(name, away, site)
        return await Process.start(argv, cwd=cwd, env=env, records=site.records)

    async def check(self) -> None:
        """Raise `Failed` if a sandbox has been given its files since it started."""
        if self.spec.command and not self._has_nothing_to_lose:
            await self._prepare()

    @property
    def _server(self) -> StdioServer:
        return StdioServer(
            self.spec.command[0], self.spec.command[1:], self.spec.env, self.spec.cwd
        )

    @property
    def _has_nothing_to_lose(self) -> bool:
        return bool(self.agent_site.sandbox) and self._works_on_files and not self.spec.secrets

    @property
    def _works_on_files(self) -> bool:
        said = self.spec.sandbox
        return works_on_files(self.spec.name, self._server) if said is None else said

    async def _prepare(self) -> tuple[Sequence[str], Path, dict[str, str]]:
        site = self.agent_site if self.agent_site.sandbox else None
        return await asyncio.to_thread(
            outside.prepare, self._server, self.environ, site, self.paths
        )
