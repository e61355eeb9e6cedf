"""Gives a session's sandbox its network, with the workspace's forge on the list."""

import contextlib
from functools import partial
from pathlib import Path

from bot.host.network import egress
from bot.host.system import remotes
from bot.host.system.site import Site
from bot.host.workspaces.enclosures import repository_in
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed

_REMOTES: dict[str, tuple[int, str]] = {}
"""Each workspace's remote, with the time of its settings. Every start of an agent waits for it."""


def online(site: Site, workspace: Workspace, traits: egress.AgentTraits | None = None) -> Site:
    remote = partial(_remote_of, workspace)
    return egress.online(site, workspace.session, workspace.spec, traits=traits, remote=remote)


async def _remote_of(workspace: Workspace) -> str:
    """The address of the workspace's origin, unless a sandboxed agent could have written that."""
    with contextlib.suppress(Failed, OSError):
        changed_at = _changed_at(workspace.source().folder)
        if _REMOTES.get(path := workspace.spec.path, (0, ""))[0] != changed_at:
            source = await workspace.trusted_source()
            address = await source.ask("remote", "get-url", await remotes.main_of(source))
            _REMOTES[path] = changed_at, address or ""
        return _REMOTES[path][1]
    return ""


def _changed_at(folder: Path) -> int:
    git = repository_in(folder) or folder
    return (git / "config" if git.is_dir() else git).stat().st_mtime_ns
