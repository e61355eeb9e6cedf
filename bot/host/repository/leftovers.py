"""A checkout's uncommitted work. What `copy`, `setup` and uploads put there is none of it."""

import asyncio
import secrets
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from bot.host.repository import commits
from bot.host.system.git import GIT, Git
from bot.host.workspaces import untracked
from bot.host.workspaces.workspace import Checkout

# It works on an index of its own, which must be made where git runs, perhaps in a sandbox.
# Two sandboxes can have the same process id, so the index's name comes from outside.
_WRITE_TREE = f"""
set -e
index=$(git rev-parse --path-format=absolute --git-path index)
export GIT_INDEX_FILE="$index.$1"
shift
trap 'rm -f "$GIT_INDEX_FILE" || :' EXIT
{shlex.join(GIT)} "$@" read-tree --reset "$0"
{shlex.join(GIT)} "$@" update-index --add --remove --replace -z --stdin
{shlex.join(GIT)} "$@" write-tree
"""


@dataclass(frozen=True, slots=True)
class Leftovers:
    git: Git
    made: tuple[str, ...]
    """The files that we put there. They may be secret, also after the agent has changed them."""
    untouched: frozenset[str]

    @classmethod
    async def of(cls, checkout: Checkout) -> Self:
        git = checkout.git.without_hooks()
        made = await asyncio.to_thread(untracked.stamped, git.folder)
        untouched = await asyncio.to_thread(untracked.untouched, git.folder)
        return cls(git, (*checkout.given, *made), frozenset(untouched))

    async def exist(self) -> bool:
        return await self.git.is_dirty(besides=self.made, untouched=self.untouched)

    async def commit(self, message: str) -> None:
        await commits.commit_the_rest(
            self.git, message, besides=self.made, untouched=self.untouched
        )

    async def tree(self, since: str = "HEAD", *, among: Collection[str] | None = None) -> str:
        """The tree that a commit on top of `since` would have. No index and no ref changes."""
        git = self.git
        listing = "diff", "--name-only", "--no-renames", "--no-ext-diff", "--relative"
        new = {*await git.untracked(), *await git.names(*listing, "--diff-filter=A", since, "--")}
        changed = await git.names(*listing, "--diff-filter=a", since, "--")
        names = new.difference(self.made).union(changed) - self.untouched
        names = names if among is None else names.intersection(among)
        feed = asyncio.StreamReader()
        feed.feed_data("".join(f"{name}\0" for name in names).encode(errors="surrogateescape"))
        feed.feed_eof()
        argv = "sh", "-c", _WRITE_TREE, since, secrets.token_hex(8), *git.options
        return await git.run(*argv, kind="git", what="git write-tree", feed=feed)
