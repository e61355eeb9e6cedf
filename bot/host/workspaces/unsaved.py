"""Finds the work in a checkout that would be lost with it."""

import asyncio

from bot.host.workspaces import clones, submodules, untracked, worktrees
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
    git, kind = workspace.git, clones if workspace.spec.sandbox else worktrees
    if discards:
        if not (workspace.is_ready and submodules.are_used(git.folder)):
            return False
        ours = await asyncio.to_thread(untracked.untouched, git.folder)
        return await submodules.hold_work(git, untouched=ours)
    return await has_changes(workspace) or await kind.holds_work(
        workspace.source(), git, branch=workspace.branch
    )
