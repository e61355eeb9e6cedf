"""Makes a commit of what a session has done, and leaves its files, index and branch alone."""

import os
from collections.abc import Collection, Sequence

from bot.host.checkpoints.store import Checkpoint
from bot.host.remote import lfs
from bot.host.repository import commits
from bot.host.repository.leftovers import Leftovers
from bot.host.system.git import Git
from bot.host.system.packs import OBJECT_ID
from bot.host.workspaces import bases, forks, intake
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed
from bot.link.repository import Snapshotted


async def take(workspace: Workspace, turns: Sequence[Checkpoint | None]) -> Snapshotted:
    """Commit a session's work, into the workspace's repository but onto no branch."""
    source = await workspace.trusted_source()
    workspace.require_trusted_repository()
    checkout = workspace.checkout()
    git, upstream = checkout.git.without_hooks(), workspace.spec.upstream
    if not checkout.base:
        return await _in_shared_folder(git, turns)
    commit = await _commit(await Leftovers.of(checkout), await forks.commit_of(git))
    await intake.take(commit, git, source, session=workspace.session, base=checkout.base)
    await lfs.hand_in(source, workspace, commit)
    start = (upstream and upstream.start) or await bases.known(source, checkout.base)
    return Snapshotted(await source("merge-base", start, commit), commit)


async def _in_shared_folder(git: Git, turns: Sequence[Checkpoint | None]) -> Snapshotted:
    """Other people work there too, so only the checkpoints tell what is the session's doing."""
    if git.site.sandbox:  # It has no clone, so its sandbox has no repository that we can use.
        raise Failed("not_a_repository", str(git.folder))
    known = [*filter(None, turns)]
    since = (known and known[0].head.commit) or await forks.commit_of(git)
    names = {os.fsdecode(name) for turn in known for name in turn.changes}
    among = names if len(known) == len(turns) else None
    return Snapshotted(since, await _commit(Leftovers(git, (), frozenset()), since, among))


async def _commit(leftovers: Leftovers, parent: str, among: Collection[str] | None = None) -> str:
    git, tree = (
        await commits.able_to_commit(leftovers.git),
        await leftovers.tree(parent, among=among),
    )
    commit = await git("commit-tree", "--no-gpg-sign", "-p", parent, "-m", "Work in progress", tree)
    if not OBJECT_ID.fullmatch(commit):
        raise Failed("git", "git commit-tree", commit[:200])
    return commit
