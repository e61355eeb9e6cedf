"""A session's own git worktree. `clones` has the same three functions."""

import asyncio
import shutil
from pathlib import Path

from bot.host.system.git import Git


async def make(source: Git, worktree: Git, *, branch: str, base: str) -> None:
    folder = worktree.folder
    if await _is_whole(worktree):
        return
    await _clear(source, folder)
    if await source.ask("rev-parse", "--verify", f"refs/heads/{branch}"):
        await source("worktree", "add", "--force", str(folder), branch)
    else:
        await source("worktree", "add", "--no-track", "-b", branch, str(folder), base)


async def holds_work(source: Git, worktree: Git, *, branch: str) -> bool:
    """Whether the worktree is locked, has submodules, or has commits that no other branch has."""
    inner = Path(await worktree("rev-parse", "--absolute-git-dir"))
    if any((inner / name).exists() for name in ("modules", "locked")):
        return True
    elsewhere = f"--exclude={branch}", "--branches", f"--exclude=*/{branch}", "--remotes"
    unmerged = await worktree("rev-list", "-1", "HEAD", branch, "--not", *elsewhere, "--")
    return bool(unmerged)


async def remove(source: Git, worktree: Git, *, branch: str) -> None:
    """Remove a worktree and its branch, even one that was left half made."""
    await _clear(source, worktree.folder)
    await source.ask("branch", "-D", branch)


async def _is_whole(worktree: Git) -> bool:
    """Whether a worktree is complete. Git writes the index after the last of the files."""
    if not (worktree.folder / ".git").exists():
        return False
    inner = await worktree.ask("rev-parse", "--absolute-git-dir")
    return bool(inner and await asyncio.to_thread(Path(inner, "index").exists))


async def _clear(source: Git, folder: Path) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    await source.ask("worktree", "remove", "--force", "--force", str(folder))
