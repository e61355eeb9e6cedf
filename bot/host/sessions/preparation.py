"""Gets a turn's checkout, remote and agent ready."""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urljoin

from msgspec.structs import replace

from bot.host.credentials.custodian import Custodian
from bot.host.drivers.base import Launch, Runner
from bot.host.drivers.declaration import Traits
from bot.host.jobs.service import Jobs
from bot.host.reading import briefing
from bot.host.receipts.stamping import Stamping
from bot.host.relocation.service import Relocations
from bot.host.remote import wiring
from bot.host.repository import incoming
from bot.host.sessions import arrivals, tickets
from bot.host.sessions.asides import unreported
from bot.host.sessions.launching import new_runner, traits_of
from bot.host.sessions.slots import Slot
from bot.host.skills.supply import SkillSupply
from bot.host.slash_commands import discovery, expansion
from bot.host.system.quotas import Quota
from bot.host.system.site import Site
from bot.host.tools.access import ToolAccess, Tools
from bot.host.turns.turn import Turn
from bot.host.workspaces import attachments, notes
from bot.host.workspaces.checkouts import Checkouts
from bot.host.workspaces.networking import online
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link.paths import HostPaths


@dataclass(frozen=True, slots=True)
class Preparation:
    paths: HostPaths
    checkouts: Checkouts
    tools: ToolAccess
    custodian: Custodian
    skills: SkillSupply
    tasks: asyncio.TaskGroup
    jobs: Jobs = field(default_factory=Jobs)
    relocations: Relocations = field(default_factory=Relocations)
    stamping: Stamping = field(default_factory=Stamping)
    _connected: set[str] = field(default_factory=set)
    """The sessions whose clones reach their remotes through us, which no later turn need check."""

    async def take_over(self, turn: Turn, slot: Slot) -> Workspace:
        """The turn's workspace, once no terminal has it, and nothing outside its sandbox."""
        start = turn.start
        if start.workspace.sandbox and not (slot.launch and slot.launch.site.sandbox):
            await slot.close_runner("settings_changed")
            await tickets.revoke(self.paths, start.session)
            await self.jobs.end(
                "confined", lambda job: job.session == start.session and not job.site.sandbox
            )
        workspace = Workspace(self.paths, start.session, start.workspace)
        workspace = await self.checkouts.current(await self.relocations.follow(workspace))
        turn.start = replace(start, workspace=workspace.spec)
        if workspace.spec.path != start.workspace.path:
            turn.moved_from = start.workspace.path
        return workspace

    async def prepare(self, turn: Turn, workspace: Workspace, slot: Slot, traits: Traits) -> Runner:
        start = turn.start
        if start.permissions not in traits.modes:
            raise link.Failed("mode_refused", start.permissions)
        if traits.converses:
            await workspace.require_trusted_settings()
        await self.open_remote(turn, workspace)
        skills = await self.skills.provide(turn)
        site = await self.checkouts.prepare(workspace, turn)
        site = await self.stamping.apply(start, workspace, site)
        turn.site = site.under(Quota.of(start.session, start.workspace)).with_skills(skills)
        turn.start_job = partial(self.jobs.start, has_own_sandbox=traits.has_own_sandbox)
        turn.has_used_tools = False
        if (turn.checkout or start.session not in self._connected) and workspace.is_cloned:
            await wiring.connect_clone(workspace)
            self._connected.add(start.session)
        news = ""
        if start.incoming and not workspace.is_used_in_place():
            news = await incoming.take_in(workspace, site, start.incoming)
        attached = await attachments.take(turn, start.turn)
        if traits.converses:
            notes.tell_agent(turn, site, news)
            turn.prompt += attached.text
            turn.images = attached.images
        if start.command and traits.command_folders:
            await expansion.expand(turn, traits.command_folders, discovery.sites_of(workspace)[-1])
        runner = await self.runner_for(turn, slot, traits)
        assert slot.launch
        await arrivals.welcome(turn, workspace, slot.launch)
        await arrivals.follow_folder(turn, workspace, slot.launch)
        return runner

    async def remember_folder(self, turn: Turn) -> None:
        workspace = Workspace(self.paths, turn.start.session, turn.start.workspace)
        await self.relocations.remember(workspace)

    @contextlib.asynccontextmanager
    async def standing_in(self, turn: Turn, workspace: Workspace) -> AsyncIterator[Launch]:
        """What a turn's agent would be started from, for a caller that starts it by itself."""
        slot = Slot()
        try:
            await self.open_remote(turn, workspace)
            await wiring.connect_clone(workspace)
            await self.runner_for(turn, slot, traits_of(turn.start.agent))
            assert slot.launch
            yield dataclasses.replace(slot.launch, model_access=None)  # It has no turns.
        finally:
            await slot.close_runner()

    async def site_for_setup(self, workspace: Workspace) -> Site:
        """Where `setup` runs outside a turn, and may fetch. Call it `without` the session."""
        site = workspace.site_in_checkout()
        if not site.sandbox:
            return site
        await self.open_remote(Turn(_of_nobody(workspace), unreported), workspace)
        return wiring.with_remote(site, workspace)

    async def site_for_command(
        self, workspace: Workspace, deny: tuple[str, ...], forge_env: dict[str, str]
    ) -> Site:
        """Where a command runs as if a turn had run it. Call it `without` the session."""
        rules = link.Rules(deny=deny)
        start = replace(_of_nobody(workspace), permissions="ask", rules=rules, forge_env=forge_env)
        await self.open_remote(Turn(start, unreported), workspace)
        if workspace.is_cloned:
            await wiring.connect_clone(workspace)
        site = await asyncio.to_thread(workspace.open_for_agent)
        # The agent's home can hold a copy of its login.
        sandbox = site.sandbox and dataclasses.replace(site.sandbox, home=None)
        site = online(dataclasses.replace(site, sandbox=sandbox), workspace)
        return site.under(Quota.of(workspace.session, workspace.spec))

    async def open_remote(self, turn: Turn, workspace: Workspace) -> None:
        """Let a sandboxed clone reach its remote through us. Its `setup` may need that already."""
        turn.paths = self.paths
        if workspace.is_cloned:
            tools = await self.tools.open_for(turn)
            if workspace.session not in self._connected:
                await wiring.install(workspace, urljoin(tools.url, "/remote"), tools.token)

    async def runner_for(self, turn: Turn, slot: Slot, traits: Traits) -> Runner:
        """The slot's runner, or a new one if the turn needs other settings."""

        async def wake() -> None:
            slot.model_access.expect_turn()
            self.tasks.create_task(slot.wake(launch))

        start = turn.start
        site = online(turn.site, Workspace(self.paths, start.session, start.workspace), traits)
        launch = Launch(
            agent=await briefing.brief(turn) if traits.converses else start.agent,
            site=site,
            permissions=start.permissions,
            is_guest=start.is_guest,
            deny=start.rules.deny,
            tools=await self._tools_for(turn, slot, site) if traits.converses else None,
            has_policy=start.has_policy,
            custodian=self.custodian,
            model_access=slot.model_access,
            wake=wake,
            background=slot.background,
        )
        if not slot.runner or slot.launch != launch:
            await slot.close_agent("settings_changed")
            slot.runner, slot.launch = new_runner(launch), launch
        return slot.runner

    async def _tools_for(self, turn: Turn, slot: Slot, site: Site) -> Tools:
        """Our tools, and those of the MCP servers in bot.yaml that are ready in time."""
        tools = await self.tools.open_for(turn)
        slot.pool, turn.is_configured_tool = tools.pool, tools.pool.has_tool
        turn.mcp_problems = await tools.pool.update(turn.start.mcp_servers, site, self.paths)
        return dataclasses.replace(tools, configured=tools.pool.listings)

    def forget(self, session: str) -> None:
        """Close the ways to the tools and the remote of a session whose agent has ended."""
        self._connected.discard(session)
        self.tools.forget(session)
        self.stamping.forget(self.paths, session)
        wiring.uninstall(self.paths, session)


def _of_nobody(workspace: Workspace) -> link.Start:
    nobody = link.AgentSpec("command", (), {}, {})
    return link.Start("", "", workspace.session, "", nobody, workspace.spec, "read")
