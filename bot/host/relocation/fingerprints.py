"""What the host remembers of a workspace's folder, to know it again after it has moved."""

import asyncio
import contextlib
import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from msgspec import Struct

from bot.base.tasks import both
from bot.host.checkpoints import store
from bot.host.system.git import Git
from bot.host.system.symlinks import real
from bot.host.workspaces.enclosures import repository_in
from bot.host.workspaces.workspace import Workspace, scratch
from bot.link.messages import Failed
from bot.link.paths import HostPaths

MAX_NAMES = 100
_WITNESS = b".git/description"
"""Git writes it once, when it makes a repository."""


class Fingerprint(Struct, frozen=True):
    path: bytes
    """As it was configured."""
    real_path: bytes
    inode: int
    born: str
    """An inode's number is soon used again, so it goes with a time that no program can set."""
    times: dict[bytes, int]
    """When each name at its top was last changed, which a move keeps, even to another disk."""
    commit: str = ""
    """One that its repository has had."""
    subfolder: bytes = b""
    moved_to: bytes = b""

    @property
    def folder(self) -> Path:
        return Path(os.fsdecode(self.real_path))

    @property
    def is_vacated(self) -> bool:
        """Whether the folder has left. An empty one or a link may have taken its place."""
        now = real(os.fsdecode(self.path))
        try:
            return now != self.folder or (not _times(now) and bool(self.times))
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)

    def save(self, paths: HostPaths) -> None:
        paths.fingerprints.mkdir(parents=True, exist_ok=True)
        store.dump(_file(paths, self.path), self, is_durable=False)


def of(paths: HostPaths, path: str | bytes) -> Fingerprint | None:
    return store.load(_file(paths, os.fsencode(path)), Fingerprint)


def known(paths: HostPaths) -> Iterator[Fingerprint]:
    return filter(
        None, (store.load(file, Fingerprint) for file in paths.fingerprints.glob("[!.]*"))
    )


async def take(workspace: Workspace) -> None:
    """Remember the workspace's folder as it is now. Programs start only if it seems another."""
    paths, path = workspace.paths, workspace.spec.path
    with contextlib.suppress(OSError, Failed):
        old, times = of(paths, path), await asyncio.to_thread(_times, folder := real(path))
        if old and old.times and not times:  # It has moved, and `create` has made an empty one.
            return
        inode, inside = folder.stat().st_ino, bytes(workspace.subfolder)
        is_same = old and (old.inode, old.times.get(_WITNESS)) == (inode, times.get(_WITNESS))
        if old and is_same and not old.moved_to and (old.commit or _WITNESS not in times):
            born, commit = old.born, old.commit
        else:
            born, commit = await both(_birth(workspace), _commit(workspace, "HEAD"))
        new = Fingerprint(os.fsencode(path), bytes(folder), inode, born, times, commit, inside)
        if new != old:
            await asyncio.to_thread(new.save, paths)


async def matches(old: Fingerprint, workspace: Workspace) -> bool:
    """Whether the workspace's folder is the one that was remembered, a copy of it or a clone."""
    times = await asyncio.to_thread(_times, folder := real(workspace.spec.path))
    if old.born and old.inode == folder.stat().st_ino and old.born == await _birth(workspace):
        return True
    same = {name for name, _ in old.times.items() & times.items()}
    if not old.commit:
        return bool(same) or not (old.times or times)
    if not await _commit(workspace, old.commit):
        return _WITNESS in same  # Git may have dropped the commit.
    # Other folders of the repository were checked out in the same instant.
    return old.subfolder == bytes(workspace.subfolder) or 2 * len(same) > len(old.times)


async def _birth(workspace: Workspace) -> str:
    """When the folder was made, or nothing where that is not kept. Python cannot ask Linux."""
    folder = real(workspace.spec.path)
    with contextlib.suppress(Failed):
        here = Git(scratch(workspace.paths, folder), {"LC_ALL": "C"})
        born = await here.run("stat", "-c", "%.9W", ".", kind="exit", what="stat")
        return born if born.strip("0.").replace(".", "").isdigit() else ""
    return ""


async def _commit(workspace: Workspace, name: str) -> str:
    with contextlib.suppress(Failed):
        if repository_in(workspace.source().folder):
            git = replace(await workspace.trusted_source(), env={"GIT_NO_LAZY_FETCH": "1"})
            return await git.ask("rev-parse", "--verify", f"{name}^{{commit}}") or ""
    return ""


def _times(folder: Path) -> dict[bytes, int]:
    times = {}
    with os.scandir(bytes(folder)) as entries:
        names = [entry.name for entry in islice(entries, MAX_NAMES)]
    for name in (*names, _WITNESS):
        with contextlib.suppress(OSError):
            times[name] = (folder / os.fsdecode(name)).lstat().st_mtime_ns
    return times


def _file(paths: HostPaths, path: bytes) -> Path:
    return paths.fingerprints / hashlib.sha256(path).hexdigest()[:24]
