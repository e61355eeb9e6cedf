"""Copies what is uncommitted in one folder into a checkout that starts at the same commit."""

import asyncio
import contextlib
from collections.abc import Collection
from pathlib import Path

from bot.host.system.git import Git
from bot.host.system.packs import OBJECT_ID
from bot.host.system.sandbox import Bubblewrap
from bot.host.system.symlinks import real
from bot.host.system.trees import Tree
from bot.host.workspaces import submodules, untracked
from bot.link.messages import Failed

_DIFF = "diff", "--name-only", "--no-renames", "--no-ext-diff", "--ignore-submodules"


async def commit_of(git: Git) -> str:
    commit = await git("rev-parse", "--verify", "HEAD^{commit}")
    if not OBJECT_ID.fullmatch(commit):
        raise Failed("git", "git rev-parse", commit[:200])
    return commit


async def changes_in(original: Git, *, since: str) -> set[str]:
    """The files that were changed, deleted or made in a checkout, git-ignored ones included."""
    made = await untracked.find(original)
    ours = await asyncio.to_thread(untracked.untouched, original.folder)
    async for path, submodule in submodules.filled(original):
        made |= {f"{path}/{name}" for name in await _uncommitted(submodule.git, "HEAD")}
    return {*await _uncommitted(original, since), *made}.difference(ours)


async def changes_for(sandbox: Bubblewrap, source: Git, subfolder: Path, *, since: str) -> set[str]:
    """The changes in the workspace's own folder, without what git ignores or the sandbox hides."""
    top = real(source.folder)
    names = (n for n in await _uncommitted(source, since) if Path(n).is_relative_to(subfolder))
    return await asyncio.to_thread(
        lambda: {name for name in names if not sandbox.hides(top / name, inside=top / subfolder)}
    )


def copy(names: Collection[str], original: Path, fork: Path) -> None:
    """Copy files into a fork. A link is copied as a link, and none is followed. Blocks."""
    theirs, ours = Tree(original), Tree(fork)
    # A submodule's .git file would make the two share its repository.
    paths = [name for name in map(Path, names) if ".git" not in (*name.parts[:1], name.name)]
    for name in paths:
        ours.remove(name)
    for name in filter(theirs.has, paths):
        with contextlib.suppress(FileNotFoundError):
            theirs.copy(name, ours)


async def _uncommitted(git: Git, since: str) -> set[str]:
    return {*await git.names(*_DIFF, since, "--"), *await git.untracked()}
