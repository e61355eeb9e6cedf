"""The contract between the host and a driver, with the host's names that drivers work with."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, runtime_checkable

from msgspec import structs

from bot.host.bridges.declarations import HttpServer as HttpServer
from bot.host.bridges.declarations import McpServer as McpServer
from bot.host.bridges.declarations import StdioServer as StdioServer
from bot.host.bridges.tool_settings import ToolSettings
from bot.host.credentials.custodian import Custodian
from bot.host.credentials.keyring import Keyring
from bot.host.credentials.model_access import ModelAccess
from bot.host.home.furnishing import furnish
from bot.host.home.mentions import script_of, showing
from bot.host.home.places import Place as Place
from bot.host.home.places import locate
from bot.host.permissions.decisions import Decision as Decision
from bot.host.permissions.decisions import Request as Request
from bot.host.system.processes import Process as Process
from bot.host.system.site import Site as Site
from bot.host.tools.access import Tools as Tools
from bot.host.tools.hook import Json as Json
from bot.host.tools.hook import verdict as verdict
from bot.host.tools.registry import TOOL_SERVER as TOOL_SERVER
from bot.host.turns.background import BackgroundCommands
from bot.host.turns.turn import Image as Image
from bot.host.turns.turn import Turn as Turn
from bot.link.messages import AgentCommand, AgentSpec, Catalogue, Failed, Permissions
from bot.link.user_folders import UserFolder


@dataclass(frozen=True, slots=True, kw_only=True)
class Launch:
    """What a runner is made from. A turn that needs anything else gets a new runner."""

    agent: AgentSpec
    site: Site
    permissions: Permissions
    """Have the agent ask in every mode: the turn answers for `edits` and `auto` itself.

    Under `read` it must also read nothing outside the workspace, whatever its user has saved.
    """
    is_guest: bool = False
    """Rules that the agent's user has saved must not apply, and a prompt must pull in no file."""
    deny: tuple[str, ...] = ()
    """The workspace's deny rules, for an agent that must be given them in its own terms."""
    has_policy: bool = False
    """A plugin judges tool calls."""
    is_aside: bool = False
    """The runner answers one question without tools, and if it can, stores nothing of it."""
    tools: Tools | None = None
    folders: tuple[UserFolder, ...] = ()
    credentials: Callable[[Keyring], None] | None = field(default=None, compare=False)
    custodian: Custodian | None = field(default=None, compare=False)
    model_access: ModelAccess | None = field(default=None, compare=False)
    wake: Callable[[], Awaitable[None]] | None = field(default=None, compare=False)
    """Says that the agent began to speak between turns. A listening turn, or the next, follows."""
    background: BackgroundCommands = field(default_factory=BackgroundCommands, compare=False)
    """Takes the commands that may outlive their turn."""

    @property
    def is_confined(self) -> bool:
        """Whether the agent must load nothing from the workspace, nor its user's extensions."""
        return self.permissions == "read" or self.is_guest

    def locate(self, folder: UserFolder) -> Place:
        return locate(folder, self.site, self.agent.env, self.agent.command[0])

    def bridged(
        self,
        declared: Mapping[str, McpServer],
        saved: Mapping[str, str] | None = None,
        tool_settings: ToolSettings | None = None,
    ) -> dict[str, McpServer]:
        """What a sandboxed agent is told in place of each of its user's MCP servers.

        Call it before `start`, with all of them. They must come from the user's own files, never
        from a checkout or a session's home. A turn without the user's extensions gets none,
        and one that has the name of ours, or of one in bot.yaml, is left out.
        `saved` are the variables that the user's settings add. Without `tool_settings`, every call
        of a server that stays outside needs approval.
        """
        if not self.tools:
            return {}
        self.tools.bridge.tool_settings = tool_settings or ToolSettings()
        theirs = {name: it for name, it in declared.items() if name not in self.tools.servers}
        return self.tools.bridge.offer(
            {} if self.is_confined else theirs, {**self.agent.env, **(saved or {})}
        )

    def running(self, command: tuple[str, ...], *, under: tuple[str, ...]) -> "Launch":
        """The launch for another of the agent's commands, which `under` starts in the sandbox."""
        sandbox = self.site.sandbox and replace(self.site.sandbox, wrapper=under)
        agent = structs.replace(self.agent, command=command)
        return replace(self, agent=agent, site=replace(self.site, sandbox=sandbox))

    async def furnished(self, files: Mapping[Path, str | None] | None = None) -> Site:
        """The site as the agent sees it: in a sandbox, with its user's folders and these files."""
        if not self.site.sandbox:
            return self.site
        folders = [it.without_extensions() if self.is_confined else it for it in self.folders]
        return await asyncio.to_thread(furnish, self.site, folders, self.agent.env, files)

    async def start(
        self,
        arguments: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        files: Mapping[Path, str | None] | None = None,
    ) -> Process:
        """Start the agent's program. `env` overrides the agent's own variables.

        In a sandbox, `files` are first written to its home or to one of its `folders`, and its
        credentials are swapped for placeholders, also those in `env` and `files`.
        """
        if not self.site.sandbox:
            argv = *self.agent.command, *arguments
            return await self.site.start(argv, {**self.agent.env, **(env or {})})
        keyring = await self.keyring(env, files)
        argv = *keyring.command, *arguments

        async def start_at(site: Site) -> Process:
            site = await replace(self, site=site).furnished(keyring.files)
            site = showing(site, script_of(self.agent.command))
            if self.tools:
                return await self.tools.bridge.start_agent(site, argv, keyring.env)
            return await site.start(argv, keyring.env)

        return await (
            self.custodian.start(keyring, start_at) if self.custodian else start_at(self.site)
        )

    async def keyring(
        self,
        env: Mapping[str, str] | None = None,
        files: Mapping[Path, str | None] | None = None,
    ) -> Keyring:
        """The variables and the files that the agent would start with in its sandbox."""
        withheld = self.tools.bridge.withheld if self.tools else ()
        given = {name: value for name, value in self.agent.env.items() if name not in withheld}
        keyring = Keyring(
            access=self.model_access,
            site=self.site,
            command=self.agent.command,
            outside={**self.agent.env},
            env={**given, **(env or {})},
            files={**(files or {})},
        )
        if self.credentials and self.custodian:
            await self.custodian.catch_up()
            keyring.server = self.custodian.listen()
            try:
                await asyncio.to_thread(self.credentials, keyring)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                problem = f"Its settings or its login have an unexpected form: {error!r}"
                raise Failed("cannot_start", self.agent.command[0], problem) from error
        return keyring


class Runner(Protocol):
    """One session's agent. It starts its process when a turn needs one and there is none."""

    async def run(self, turn: Turn) -> None:
        """Return when the agent is done, or raise `Failed`. May be called again for one turn."""

    async def steer(self, text: str) -> bool:
        """Add a message to the running turn, which then ends only when that is answered too.

        False means that the agent has certainly not seen it.
        """

    async def interrupt(self) -> None:
        """Ask the agent to end its turn, without waiting. `close` follows in any case."""

    async def close(self) -> None: ...


@runtime_checkable
class Prestarting(Protocol):
    """A runner whose agent can start before its first turn, and then spends nothing."""

    async def prestart(self, turn: Turn) -> None:
        """Start the agent for a new conversation. `turn` stands in for the first, and has ended."""


@runtime_checkable
class Describing(Protocol):
    """A runner whose agent can say which models it has."""

    async def describe(self, turn: Turn) -> Catalogue:
        """Start the agent as for an aside, and ask it. `turn` only stands in, and has no prompt."""


@runtime_checkable
class Advertising(Protocol):
    """A runner whose agent can say which slash commands it has."""

    async def list_commands(self, turn: Turn) -> list[AgentCommand]:
        """Start the agent as for an aside, and ask it. `turn` only stands in, and has no prompt."""


@runtime_checkable
class Interactive(Protocol):
    """A runner whose agent needs more in a sandbox than `Launch.start` gives it by itself."""

    async def start_in_terminal(self, turn: Turn, arguments: Sequence[str]) -> Process:
        """Start the agent's own interface with its user's settings. `turn` only stands in."""
