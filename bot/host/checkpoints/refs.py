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
_BRANCHES, _REMOTES = "refs/heads/", "refs/remotes/"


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
        self._git_dirs = await _git_dirs(git)
        stamps = _stamps_of(self._git_dirs)
        self.refs = await read(git)
        self._stamps = stamps and [*map(files.trusted, stamps)]
        return True


async def read(git: Git) -> Refs:
    listed = await _listed(git, _BRANCHES, _REMOTES)
    remotes = _under(f" {_REMOTES}", listed)
    for branch, commit in _under(f"*{_BRANCHES}", listed).items():
        return Refs(Head(commit, branch), remotes)
    detached = await git.ask("rev-parse", "--verify", "HEAD")
    return Refs(Head(detached, "HEAD") if detached else Head(), remotes)


async def pushes(git: Git, before: Refs, after: Refs, *, is_expected: bool) -> set[str]:
    """The remote branches that were pushed in between.

    Sessions share these refs, so unless a push `is_expected`, only this branch's commits count.
    """
    moved = {name for name, _ in after.remotes.items() - before.remotes.items()}
    if moved and not is_expected:
        moved &= _under(f" {_REMOTES}", await _listed(git, "--merged=HEAD", _REMOTES)).keys()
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


async def _git_dirs(git: Git) -> list[Path]:
    if (own := git.folder / ".git").is_dir():
        return [own]
    where = await git.ask("rev-parse", "--git-dir", "--git-common-dir") or ""
    return [git.folder / line for line in dict.fromkeys(where.splitlines())]


async def _listed(git: Git, *filters: str) -> dict[str, str]:
    """The commit of each ref. Its name comes after a `*` if it is checked out, or else a space."""
    shape = "--format=%(if)%(symref)%(then)%(else)%(HEAD)%(refname) %(objectname)%(end)"
    listing = await git.ask("for-each-ref", shape, *filters) or ""
    return dict(row.rpartition(" ")[::2] for row in listing.split("\n") if row)


def _under(prefix: str, refs: dict[str, str]) -> dict[str, str]:
    return {name[len(prefix) :]: commit for name, commit in refs.items() if name.startswith(prefix)}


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
