"""Finds the work in a checkout that would be lost with it."""

import asyncio

from bot.host.system.packs import present_in
from bot.host.workspaces import clones, push_log, submodules, untracked, worktrees
from bot.host.workspaces.workspace import Workspace


async def has_changes(workspace: Workspace) -> bool:
    """Whether anything is uncommitted, or a submodule has work, besides what we put there."""
    git = workspace.git
    ours = await asyncio.to_thread(untracked.untouched, git.folder)
    given = workspace.checkout().given if workspace.is_ready else ()
    is_changed = await submodules.is_changed(git, besides=given, untouched=ours)
    return is_changed or await submodules.hold_work(git, untouched=ours)


async def is_in(workspace: Workspace, *, discards: bool) -> bool:
    """Whether a checkout must be kept.

    A flow discards a checkout once it has its commits, but it has none of a submodule's.
    """
    git = workspace.git
    if discards:
        if not (workspace.is_ready and submodules.are_used(git.folder)):
            return False
        ours = await asyncio.to_thread(untracked.untouched, git.folder)
        return await submodules.hold_work(git, untouched=ours)
    if await has_changes(workspace):
        return True
    # After a squash merge, no branch has the commits that were pushed for it.
    upstream = workspace.spec.upstream
    pushed = await present_in(git, push_log.read(workspace, upstream).seen) if upstream else []
    holds_work = clones.holds_work if workspace.spec.sandbox else worktrees.holds_work
    return await holds_work(workspace.source(), git, branch=workspace.branch, pushed=pushed)
