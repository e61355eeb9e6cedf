"""Answers the gateway's question of which commands an agent has in a workspace."""

import asyncio
import contextlib
import re
from collections.abc import Iterable

from bot.host.credentials.custodian import Custodian
from bot.host.sessions import asides
from bot.host.sessions.launching import traits_of
from bot.host.slash_commands import discovery
from bot.host.slash_commands.templates import MAX_ABOUT, MAX_HINT, NAME, Template
from bot.host.workspaces.checkouts import Checkouts
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link.command_folders import CommandFolder
from bot.link.paths import HostPaths

MAX_COMMANDS = 200
FETCH_PATIENCE = 5.0

_CLOSED = {
    *("login", "logout", "signin", "signout", "sign-in", "sign-out", "auth", "setup-token"),
    *("permission", "permissions", "approvals", "allowed-tools", "add-dir", "policies", "trust"),
    *("mode", "auto", "yolo", "sandbox", "fewer-permission-prompts"),
    *("config", "update-config", "settings", "model", "hooks", "mcp"),
    *("plugin", "plugins", "extensions"),
}
"""What agents call their commands that change permissions, settings or logins."""
_CLOSED_WORDS = _CLOSED | {"approve", "approval", "bypass", "allow"}


async def find(
    call: link.FindCommands,
    workspace: Workspace,
    checkouts: Checkouts,
    paths: HostPaths,
    custodian: Custodian,
) -> list[link.AgentCommand]:
    if folders := traits_of(call.agent).command_folders:
        templates = await _templates(workspace, folders, checkouts, call.wanted)
        found = [it.describe() for it in templates if it.is_offered]
        taken = {name.lower() for it in templates for name in it.names}
        found += (_shortened(skill) for skill in call.skills if skill.name not in taken)
    else:
        found = [*_harmless(await _advertised(call, workspace, paths, custodian))]
    firsts: dict[str, link.AgentCommand] = {}
    for command in found:
        firsts.setdefault(command.name.lower(), command)
    return [firsts[name] for name in sorted(firsts.keys() - _CLOSED)][:MAX_COMMANDS]


async def _templates(
    workspace: Workspace, folders: tuple[CommandFolder, ...], checkouts: Checkouts, wanted: str
) -> list[Template]:
    found = []
    for site in discovery.sites_of(workspace):
        found += await asyncio.to_thread(discovery.in_folder, site, folders)
    if workspace.is_ready or workspace.spec.has_own_checkout is False:
        return found
    # Its checkout is yet to be made, from a base that may be ahead of the workspace's folder.
    with contextlib.suppress(link.Failed, TimeoutError):
        git, base = await workspace.trusted_source(), workspace.spec.base
        found = await discovery.in_base(git, base, folders, workspace.subfolder) + found
        if wanted and not any(it.names[0].lower() == wanted for it in found):
            # Git must not be cut short while it holds its locks.
            async with asyncio.timeout(FETCH_PATIENCE):
                await asyncio.shield(checkouts.fetch(git, base))
            found = await discovery.in_base(git, base, folders, workspace.subfolder) + found
    return found


async def _advertised(
    call: link.FindCommands, workspace: Workspace, paths: HostPaths, custodian: Custodian
) -> list[link.AgentCommand]:
    """Start the agent and ask it. A sandboxed one is not given a folder that it would not get."""
    if workspace.is_ready:
        return await asides.advertised(paths, custodian, call, workspace.site_in_checkout().folder)
    await workspace.require_trusted_settings()
    folder = None if call.workspace.sandbox else workspace.shared_folder()
    return await asides.advertised(paths, custodian, call, folder)


def _harmless(commands: Iterable[link.AgentCommand]) -> Iterable[link.AgentCommand]:
    """An agent's own commands may do anything, so one word of a name is enough to close it."""
    for command in commands:
        words = re.split(r"[\W_]", command.name.lower())
        if NAME.fullmatch(command.name) and _CLOSED_WORDS.isdisjoint(words):
            yield _shortened(command)


def _shortened(command: link.AgentCommand) -> link.AgentCommand:
    about = " ".join(command.about.split())[:MAX_ABOUT]
    return link.AgentCommand(command.name, about, command.hint[:MAX_HINT])
