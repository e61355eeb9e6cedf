"""Copies what is uncommitted in one worktree into another that starts at the same commit."""

import asyncio
import contextlib
import shutil
from collections.abc import Collection
from pathlib import Path

from bot.host.system.git import Git
from bot.host.system.symlinks import opened_folder
from bot.host.workspaces import untracked


async def changes_in(original: Git, *, since: str) -> set[str]:
    """The files that were changed, deleted or made there, git-ignored ones included."""
    changed = await original.names("diff", "--name-only", "--no-renames", since, "--")
    made = {*await untracked.find(original), *await original.untracked()}
    ours = await asyncio.to_thread(untracked.untouched, original.folder)
    return {*changed, *made}.difference(ours)


def copy(names: Collection[str], original: Path, fork: Path) -> None:
    """Copy files into a fork. A link is copied as a link, and none is followed. Blocks."""
    files = {name for name in map(Path, names) if _is_file(original, name)}
    for name in map(Path, names):
        if _is_file(fork, name):
            (fork / name).unlink()
    # A submodule's .git file would make the two share its repository.
    for name in (file for file in files if file.name != ".git"):
        with opened_folder(fork, name.parent, create=True), contextlib.suppress(FileNotFoundError):
            if (fork / name).is_dir():
                shutil.rmtree(fork / name)
            shutil.copy2(original / name, fork / name, follow_symlinks=False)


def _is_file(top: Path, name: Path) -> bool:
    try:
        with opened_folder(top, name.parent):
            return (top / name).is_symlink() or (top / name).is_file()
    except OSError:
        return False
