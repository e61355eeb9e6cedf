"""Mends the links between worktrees and their repository, after that has moved."""

import os
from dataclasses import replace
from pathlib import Path

from bot.host.system.git import Git
from bot.host.system.symlinks import real
from bot.host.workspaces import conversion
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed


def has_worktree(workspace: Workspace) -> bool:
    """Whether the checkout is a worktree. In a clone, an agent may have written `.git`."""
    spec = workspace.spec
    may_have = not spec.sandbox or spec.moves_from == "worktree"
    is_confined = workspace.mark("confined").exists()
    return may_have and not is_confined and conversion.is_worktree(workspace.folder)


async def is_listed(workspace: Workspace) -> bool:
    """Whether the session's worktree belongs to the workspace's repository."""
    return await _own_folder_now(workspace) is not None


async def repair(workspace: Workspace) -> None:
    """Link the session's worktree again, and the one that it is to be forked from."""
    for session in filter(None, (workspace.session, workspace.spec.fork_of)):
        one = replace(workspace, session=session)
        if not has_worktree(one) or (old := conversion.own_folder(one.folder)).exists():
            continue
        if new := await _own_folder_now(one):
            source = await one.trusted_source()
            await _repair_submodules(source, one.folder, old, new)
            _point(one.folder, new)
            await source("worktree", "repair", str(one.folder))


async def _own_folder_now(workspace: Workspace) -> Path | None:
    """Where the repository keeps the worktree's state. That folder is named with a random id."""
    try:
        source = await workspace.trusted_source()
    except Failed:
        return None
    shared = real(source.folder / await source("rev-parse", "--git-common-dir"))
    own = shared / "worktrees" / conversion.own_folder(workspace.folder).name
    return own if own.is_dir() else None


async def _repair_submodules(git: Git, worktree: Path, old: Path, new: Path) -> None:
    """Git links a submodule and its repository by relative paths, and mends neither."""
    for module, name in (await conversion.submodule_folders(git, new)).items():
        folder = name and real(old / module.relative_to(new) / name)
        if folder and folder.is_relative_to(real(worktree)):
            if conversion.is_worktree(folder):
                _point(folder, module)
            await git("config", f"--file={module}/config", "core.worktree", str(folder))


def _point(folder: Path, repository: Path) -> None:
    (folder / ".git").write_bytes(os.fsencode(f"gitdir: {repository}\n"))
