"""Copies commits between repositories that share no file."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterable

from bot.host.system.git import GIT, Git

MAX_SHARED = 1000
"""How many recent commits are compared, to find what need not be sent."""
OBJECT_ID = re.compile(r"[0-9a-f]{64}|[0-9a-f]{40}")


async def carry(commit: str, giver: Git, taker: Git) -> None:
    """Copy a commit between repositories. Each runs its own git, and only a pack crosses."""
    if await taker.ask("cat-file", "-e", commit) is not None:
        return
    theirs = OBJECT_ID.findall(await taker("rev-list", f"--max-count={MAX_SHARED}", "--all"))
    await send([commit], giver, taker, shared=await present_in(giver, theirs))


async def send(tips: Iterable[str], giver: Git, taker: Git, *, shared: Iterable[str]) -> None:
    async with packed(giver, tips, shared=shared) as pack:
        await taker.run(*GIT, "index-pack", "--stdin", kind="git", what="git index-pack", feed=pack)


async def present_in(git: Git, commits: Iterable[str]) -> list[str]:
    """Those of the commits that a repository has."""
    return OBJECT_ID.findall(await git("rev-list", "--no-walk", "--ignore-missing", *commits, "--"))


@contextlib.asynccontextmanager
async def packed(
    git: Git, tips: Iterable[str], *, shared: Iterable[str]
) -> AsyncIterator[asyncio.StreamReader]:
    """A pack of what the tips lead to, without what the `shared` commits lead to."""
    wanted = "".join(f"{line}\n" for line in (*tips, *(f"^{commit}" for commit in shared)))
    packer = await git.site.start((*GIT, "pack-objects", "--revs", "--stdout", "--quiet"), {})
    try:
        packer.stdin.write(wanted.encode())
        packer.stdin.close()
        yield packer.stdout
    finally:
        await packer.end()
