"""Moves a session's checkout to the latest base, for a question, unless it has work of its own."""

import asyncio

from bot.host.system import packs
from bot.host.system.git import Git
from bot.host.workspaces import untracked
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link

FETCH_DEADLINE = 10.0


async def follow_base(workspace: Workspace, base: str) -> link.Refresh | None:
    """Bring in the base as it was last fetched. None if nothing is new. Raises `Failed`."""
    source, git = await workspace.trusted_source(), workspace.git.without_hooks()
    latest = await source("rev-parse", "--verify", f"{base}^{{commit}}")
    head = await git("rev-parse", "--verify", "HEAD")
    if head == latest:
        return None
    if workspace.spec.sandbox:
        await packs.carry(latest, source, git)
        if ref := await source("rev-parse", "--symbolic-full-name", base):
            await git("update-ref", ref, latest)
    if await git.holds(head, latest) and not await _was_on(git, base, head):
        return None
    if await _has_work(workspace, git, base, head):
        return "behind"
    carefully = "--quiet", "--no-overwrite-ignore", "--no-recurse-submodules"
    await git("checkout", *carefully, "-B", workspace.branch, latest)
    return "moved"


async def _was_on(git: Git, base: str, commit: str) -> bool:
    """Whether the base has held a commit, if only before a forced push."""
    is_held = await git.holds(base, commit)
    return is_held or await git.ask("merge-base", "--fork-point", base, commit) == commit


async def _has_work(workspace: Workspace, git: Git, base: str, head: str) -> bool:
    is_on_branch = await git.ask("symbolic-ref", "HEAD") == f"refs/heads/{workspace.branch}"
    if not (is_on_branch and await _was_on(git, base, head)):
        return True
    return await git.is_dirty(untouched=await asyncio.to_thread(untracked.untouched, git.folder))
