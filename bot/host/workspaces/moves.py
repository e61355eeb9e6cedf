"""How far a session has moved into the sandbox, and what a request then acts on."""

import asyncio
import os
from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from bot.host.system.symlinks import real
from bot.host.workspaces import kept_files, untracked
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link


def is_due(workspace: Workspace) -> bool:
    """Whether a session is to be confined, and its checkout, if it has one, is still a worktree."""
    spec = workspace.spec
    return bool(spec.sandbox and spec.moves_from) and not workspace.mark("confined").exists()


def leaves_folder(workspace: Workspace) -> bool:
    """Whether a session has yet to get its copy of the workspace's folder, in which it worked."""
    spec = workspace.spec
    is_shared = spec.moves_from == "folder" and not spec.start
    return is_shared and not (workspace.is_ready or workspace.is_used_in_place())


def as_it_was(workspace: Workspace) -> Workspace:
    """The workspace as the session had it before it was to be confined."""
    had_worktree = workspace.spec.moves_from == "worktree"
    spec = structs.replace(workspace.spec, sandbox=None, moves_from=None, worktrees=had_worktree)
    return replace(workspace, spec=spec)


def as_it_is(workspace: Workspace) -> Workspace:
    """Give a request a sandbox, if its session has moved into one since the request was made."""
    if workspace.spec.sandbox or not workspace.mark("confined").exists():
        return workspace
    bare = link.Sandbox(mounts=(), hidden=(workspace.spec.path,))
    return replace(workspace, spec=structs.replace(workspace.spec, sandbox=bare))


async def secrets_among(names: Iterable[str], workspace: Workspace) -> set[str]:
    """Those of a worktree's files that `copy` gives to no clone, such as the bot's own `.env`."""
    sandbox, source = workspace.git.site.sandbox, workspace.source()
    assert sandbox
    top, folder = real(source.folder), workspace.shared_folder()

    def is_hidden(name: str) -> bool:
        return os.path.isfile(file := top / name) and sandbox.hides(real(file), inside=folder)  # noqa: PTH113

    hidden = await asyncio.to_thread(lambda: {*filter(is_hidden, names)})
    return hidden.difference(await source.names("ls-files")) if hidden else hidden


async def withdraw_secrets(workspace: Workspace) -> None:
    """Take those files out of a former worktree."""
    found = await untracked.find(as_it_was(workspace).git.without_hooks())
    secrets, kept = await secrets_among(found, workspace), workspace.paths.kept / workspace.session
    await asyncio.to_thread(kept_files.move, workspace.folder, secrets, kept)
