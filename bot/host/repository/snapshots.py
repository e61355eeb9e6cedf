"""Makes a commit of what a session has done, and leaves its files, index and branch alone."""

import asyncio
import os
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from bot.host.checkpoints.store import Checkpoint
from bot.host.remote import lfs
from bot.host.system.git import GIT, Git
from bot.host.system.packs import OBJECT_ID
from bot.host.workspaces import bases, forks, intake, untracked
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed
from bot.link.repository import Snapshotted

_CHANGED = "diff", "--name-only", "--no-renames", "--no-ext-diff", "--relative"
_NOBODY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Crewline"), ("EMAIL", "crewline@localhost"))
}
# It is one script because the spare index must be made where git runs, which may be a sandbox.
_COMMIT = """
set -e
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export GIT_INDEX_FILE="$scratch/index"
{git} read-tree "$0"
{git} update-index --add --remove --replace -z --stdin
{git} commit-tree --no-gpg-sign -p "$0" -m 'Uncommitted changes' "$({git} write-tree)"
"""


async def take(workspace: Workspace, turns: Sequence[Checkpoint | None]) -> Snapshotted:
    """Commit a session's work, into the workspace's repository but onto no branch."""
    source = await workspace.trusted_source()
    workspace.require_trusted_repository()
    checkout = workspace.checkout()
    git = checkout.git.without_hooks()
    if not checkout.base:
        return await _in_shared_folder(git, turns)
    head = await forks.commit_of(git)
    ours = await asyncio.to_thread(untracked.untouched, git.folder)
    names = (await _changed(git, head)).difference(checkout.given, ours)
    commit = await _commit(git, head, names)
    await intake.take(commit, git, source, session=workspace.session, base=checkout.base)
    await lfs.hand_in(source, workspace, commit)
    since = await source("merge-base", await bases.known(source, checkout.base), commit)
    return Snapshotted(since, commit)


async def _in_shared_folder(git: Git, turns: Sequence[Checkpoint | None]) -> Snapshotted:
    """Other people work there too, so only the checkpoints tell what is the session's doing."""
    if git.site.sandbox:  # It has no clone, so its sandbox has no repository that we can use.
        raise Failed("not_a_repository", str(git.folder))
    known = [*filter(None, turns)]
    since = known[0].head.commit if known else ""
    since = since or await forks.commit_of(git)
    names = await _changed(git, since)
    if len(known) == len(turns):
        names &= {os.fsdecode(name) for turn in known for name in turn.changes}
    return Snapshotted(since, await _commit(git, since, names))


async def _changed(git: Git, since: str) -> set[str]:
    return {
        *await git.names(*_CHANGED, "--ignore-submodules=dirty", since, "--"),
        *await git.untracked(),
    }


async def _commit(git: Git, parent: str, names: Collection[str]) -> str:
    """Commit these files as they are now, on top of `parent`."""
    if not names:
        return parent
    feed = asyncio.StreamReader()
    feed.feed_data(os.fsencode("".join(f"{name}\0" for name in sorted(names))))
    feed.feed_eof()
    script = _COMMIT.format(git=shlex.join((*GIT, *git.options)))
    commit = await replace(git, env=_NOBODY).run(
        "sh", "-c", script, parent, kind="git", what="git commit-tree", feed=feed
    )
    if not OBJECT_ID.fullmatch(commit):
        raise Failed("git", "git commit-tree", commit[:200])
    return commit
