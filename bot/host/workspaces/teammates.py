"""Shows a clone the branches of other sessions, as worktrees of one repository see each other's."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from bot.host.system.git import Git
from bot.host.system.packs import OBJECT_ID, carry
from bot.host.workspaces import intake
from bot.host.workspaces.workspace import Workspace, kept_ref
from bot.link.messages import Failed

log = logging.getLogger(__name__)

DEADLINE = 120.0


async def show(workspace: Workspace, sessions: Sequence[str]) -> None:
    """Bring the sessions' branches into a clone. One that cannot be read costs no turn."""
    for other in (replace(workspace, session=session) for session in sessions):
        try:
            async with asyncio.timeout(DEADLINE):
                if other.is_ready:
                    commit, clone = await last_commit(other), workspace.git.without_hooks()
                    await carry(commit, await workspace.trusted_source(), clone)
                    await _move(clone, other.branch, commit)
        except (Failed, TimeoutError) as error:
            log.warning("%s is not up to date in %s: %r", other.branch, workspace.folder, error)


async def _move(clone: Git, branch: str, commit: str) -> None:
    """Move a teammate's branch. What the clone's own agent has committed on it gets another."""
    newest = "log", "--walk-reflogs", "--max-count=1", "--format=%h %gs"
    tip, _, moved_by = (await clone.ask(*newest, f"refs/heads/{branch}", "--") or "").partition(" ")
    # Unlike update-ref, this leaves alone a branch that the agent has checked out.
    await clone("branch", "--force", branch, commit)
    if tip and not moved_by.startswith("branch: ") and await clone("rev-list", f"{commit}..{tip}"):
        await clone("branch", "--force", f"{branch}-{tip}", tip)


async def last_commit(workspace: Workspace) -> str:
    """Bring a session's last commit to the workspace's repository, even while its agent works."""
    source, clone = await workspace.trusted_source(), workspace.git.without_hooks()
    commit = await clone.ask("rev-parse", "--verify", "HEAD^{commit}") or ""
    if not OBJECT_ID.fullmatch(commit):  # From a sandbox, a worktree cannot be read.
        return await source("rev-parse", "--verify", f"refs/heads/{workspace.branch}")
    await intake.take(
        commit, clone, source, session=workspace.session, base=workspace.checkout().base
    )
    await source("update-ref", kept_ref(workspace.session), commit)
    return commit
