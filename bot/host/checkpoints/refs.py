"""Finds the commits, changes of branch and pushes that an undo cannot take back."""

import os
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct, field

from bot.host.checkpoints import files
from bot.host.checkpoints.files import Stamp
from bot.host.system.git import Git

MAX_FOLDERS = 200
"""With more folders of refs than this, git is asked every time."""
MAX_PUSHES = 20
_REMOTES = "refs/remotes/"


class Head(Struct, frozen=True):
    commit: str = ""
    """Empty before the first commit."""
    branch: str = ""
    """Empty before the first commit, and `HEAD` if that is detached."""


class Refs(Struct, frozen=True):
    head: Head = Head()
    remotes: dict[str, str] = field(default_factory=dict)
    """The commit of each remote branch."""


class RefCache:
    """A repository's refs, for which git is started only if they may have changed.

    Git changes a ref or the index by renaming a file, and that changes the stamp of its folder.
    """

    def __init__(self) -> None:
        self.refs = Refs()
        self._git_dirs: list[Path] = []
        self._stamps: list[Stamp] | None = None

    async def refresh(self, git: Git) -> bool:
        """Bring `refs` up to date, and return whether the repository may have changed."""
        if self._stamps and self._stamps == _stamps_of(self._git_dirs):
            return False
        where = await git.ask("rev-parse", "--git-dir", "--git-common-dir") or ""
        self._git_dirs = [git.folder / line for line in dict.fromkeys(where.splitlines())]
        stamps = _stamps_of(self._git_dirs)
        self.refs = await read(git)
        self._stamps = stamps and [*map(files.trusted, stamps)]
        return True


async def read(git: Git) -> Refs:
    named = await git.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--") or ""
    commit, _, branch = named.removesuffix("\n--").partition("\n")
    return Refs(Head(commit, branch.removeprefix("refs/heads/")), await _remotes(git))


async def pushes(git: Git, before: Refs, after: Refs, *, is_expected: bool) -> set[str]:
    """The remote branches that were pushed in between.

    Sessions share these refs, so unless a push `is_expected`, only this branch's commits count.
    """
    moved = {name for name, _ in after.remotes.items() - before.remotes.items()}
    if moved and not is_expected:
        moved &= (await _remotes(git, "--merged=HEAD")).keys()
    return await _pushed_among(git, moved)


async def pushes_of_head(git: Git, refs: Refs) -> set[str]:
    """The remote branches to which the last commit was pushed."""
    at_head = {name for name, commit in refs.remotes.items() if commit == refs.head.commit}
    return await _pushed_among(git, at_head)


async def commits_since(git: Git, head: Head, when: int) -> list[str]:
    """The id and subject of each commit that was made after `when`, in nanoseconds, oldest last."""
    span = f"{head.commit}..HEAD" if head.commit else "HEAD"
    since = f"--since={when // 10**9 - 1} +0000"
    listing = await git.ask("log", "--no-show-signature", "--format=%h %s", since, span, "--")
    return listing.split("\n") if listing else []


async def _remotes(git: Git, *filters: str) -> dict[str, str]:
    shape = "--format=%(if)%(symref)%(then)%(else)%(refname:lstrip=2) %(objectname)%(end)"
    listing = await git.ask("for-each-ref", shape, *filters, _REMOTES) or ""
    rows = (row.partition(" ") for row in listing.split("\n") if row)
    return {name: commit for name, _, commit in rows}


async def _pushed_among(git: Git, names: set[str]) -> set[str]:
    last_move = "log", "--walk-reflogs", "-1", "--no-show-signature", "--format=%gs"
    return {
        name
        for name in sorted(names)[:MAX_PUSHES]
        if await git.ask(*last_move, _REMOTES + name, "--") == "update by push"
    }


def _stamps_of(git_dirs: list[Path]) -> list[Stamp] | None:
    """The stamps of the folders that hold refs, or None if they cannot be had quickly."""
    trees = (os.walk(git_dir / name) for git_dir in git_dirs for name in ("refs", "reftable"))
    below = [Path(folder) for folder, _, _ in islice(chain.from_iterable(trees), MAX_FOLDERS)]
    try:
        found = [folder.stat() for folder in (*git_dirs, *below)]
    except OSError:
        return None
    stamps = [(one.st_mode, one.st_ino, one.st_mtime_ns, one.st_ctime_ns) for one in found]
    return stamps if len(below) < MAX_FOLDERS else None
