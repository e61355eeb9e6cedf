"""Decides whether a folder has moved, and takes along all that the host keeps by its path."""

import asyncio
import contextlib
import logging
import os
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bot.host.checkpoints.store import Store
from bot.host.relocation import fingerprints, worktree_links
from bot.host.relocation.fingerprints import Fingerprint
from bot.host.system.exposure import Exposure, exposed_folders
from bot.host.system.symlinks import real
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed
from bot.link.paths import HostPaths

log = logging.getLogger(__name__)

MAX_MOVES = 20


class Relocations:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def follow(self, workspace: Workspace) -> Workspace:
        """The workspace in its new folder, if the session's own has moved there."""
        async with self._lock:
            if workspace.spec.moved_to:
                there = replace(workspace, spec=workspace.spec.after_move())
                workspace = there if await _has_moved(workspace, there) else workspace
            await _recognise(workspace)
            await worktree_links.repair(workspace)
        return workspace

    async def remember(self, workspace: Workspace) -> None:
        """Note how the folder looks after a turn, whose end must be reported in any case."""
        try:
            async with self._lock:
                await _recognise(workspace)
                await fingerprints.take(workspace)
        except (OSError, Failed) as error:
            log.warning("The folder %s was not looked at: %r", workspace.spec.path, error)


async def _has_moved(workspace: Workspace, there: Workspace) -> bool:
    old, path = fingerprints.of(workspace.paths, workspace.spec.path), Path(workspace.spec.path)
    if not (
        real(there.spec.path).is_dir() and (old.is_vacated if old else not real(path).exists())
    ):
        return False
    await _recognise(there)
    if worktree_links.has_worktree(workspace):  # No other repository has its branch and its index.
        return await worktree_links.is_listed(there)
    if not old:
        return False
    return _leads_to(workspace.paths, old, there) or await fingerprints.matches(old, there)


def _leads_to(paths: HostPaths, old: Fingerprint, there: Workspace) -> bool:
    """Whether the folder was recognised there before, when it may have been more alike."""
    for _ in range(MAX_MOVES):
        if not (old.moved_to and (later := fingerprints.of(paths, old.moved_to))):
            break
        old = later
    return old.path == os.fsencode(there.spec.path)


async def _recognise(workspace: Workspace) -> None:
    """Before a folder is first used, find out whether it is one that we knew under another path."""
    paths, folder = workspace.paths, real(workspace.spec.path)
    own = fingerprints.of(paths, workspace.spec.path)
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        inode = folder.stat().st_ino
        if own and not own.moved_to and own.inode == inode:
            return
        for old in [*fingerprints.known(paths)]:
            is_candidate = old.folder != folder and (not old.moved_to or old.inode == inode)
            if is_candidate and old.is_vacated and await fingerprints.matches(old, workspace):
                log.info("The workspace's folder %s has moved to %s", old.folder, folder)
                await asyncio.to_thread(_take_along, paths, old.folder, folder)
                structs.replace(old, moved_to=os.fsencode(workspace.spec.path)).save(paths)
        await fingerprints.take(workspace)


def _take_along(paths: HostPaths, old: Path, new: Path) -> None:
    """Move the checkpoints, and the records of the files that people have sent. Blocks."""
    _keep_distrust(paths, old, new)
    before, after = (Store(paths, Store.path_for(paths, folder)) for folder in (old, new))
    if before.owner.exists() and not after.path.exists():
        before.owner.write_bytes(bytes(new))
        before.path.rename(after.path)
    for record in paths.delivered.glob("*"):
        if real(os.fsdecode(record.read_bytes())) in (old, new):
            times = record.stat()
            record.write_bytes(bytes(new))
            os.utime(record, ns=(times.st_atime_ns, times.st_mtime_ns))


def _keep_distrust(paths: HostPaths, old: Path, new: Path) -> None:
    """What confined agents may have written is no more to be trusted under a new path."""
    for folder in exposed_folders(paths.state_dir):
        if folder.is_relative_to(old):
            Exposure(paths.state_dir, folder).copy_to(new / folder.relative_to(old))
