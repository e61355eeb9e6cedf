"""Copies commits between repositories that share no file."""

import re
from collections.abc import Iterable

from bot.host.system.git import GIT, Git

MAX_PACK = 2**30
OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


async def carry(commit: str, giver: Git, taker: Git, *, is_trusted: bool = True) -> None:
    """Copy a commit between repositories. Each runs its own git, and only a pack crosses."""
    if await taker.ask("cat-file", "-e", commit) is not None:
        return
    theirs = OBJECT_ID.findall(await taker("rev-list", "--max-count=1000", "--all"))
    shared = OBJECT_ID.findall(
        await giver("rev-list", "--no-walk", "--ignore-missing", *theirs, "--")
    )
    await send([commit], giver, taker, shared=shared, is_trusted=is_trusted)


async def send(
    tips: Iterable[str], giver: Git, taker: Git, *, shared: Iterable[str], is_trusted: bool = True
) -> None:
    """Copy what some objects lead to, without what those that both have lead to."""
    wanted = "".join(f"{line}\n" for line in (*tips, *(f"^{sha}" for sha in shared)))
    limits = () if is_trusted else ("--strict", f"--max-input-size={MAX_PACK}")
    packer = await giver.site.start((*GIT, "pack-objects", "--revs", "--stdout", "--quiet"), {})
    try:
        packer.stdin.write(wanted.encode())
        packer.stdin.close()
        argv = *GIT, "index-pack", "--stdin", *limits
        await taker.run(*argv, kind="git", what="git index-pack", feed=packer.stdout)
    finally:
        await packer.end()
