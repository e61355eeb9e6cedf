"""One folder's history: its last known state, the turns at work in it, and their checkpoints."""

import asyncio
import os
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bot.host.checkpoints import files, recordings, repository, restoring, store
from bot.host.checkpoints.files import Entry
from bot.host.checkpoints.recordings import Recording
from bot.host.checkpoints.snapshots import Scanner, Snapshot
from bot.host.checkpoints.store import Change, Checkpoint, Store
from bot.host.system.git import Git
from bot.host.system.symlinks import real
from bot.link import messages as link
from bot.link.paths import HostPaths

HEARTBEAT = 2.0
"""Seconds between the touches of a recording's file, which tell when its host died."""


@dataclass(frozen=True, slots=True)
class _Active:
    recording: Recording
    git: Git


class History:
    """Hold `lock` for each call. `git` is the caller's, in its sandbox if it has one."""

    def __init__(self, paths: HostPaths, objects: Store, host_started_at: int) -> None:
        self._host_started_at = host_started_at
        self.lock = asyncio.Lock()
        self.store = objects
        self.snapshot: Snapshot | None = None
        self._paths = paths
        self._active: dict[str, _Active] = {}

    async def catch_up(self, git: Git, *, ours: Container[bytes] = ()) -> Snapshot:
        """Scan the folder, and give each change to the turn that made it, unless we did."""
        if not self.snapshot:
            self.snapshot = await asyncio.to_thread(self._open, git.folder)
        abandoned = await self._adopt_abandoned(git)
        at_rest = [active.recording for active in self._active.values()]
        at_rest = [recording for recording in at_rest if recording.paused_at]
        old = self.snapshot
        new, changes = await Scanner(git, self.store, self._left_out(git.folder)).scan(old)
        changes = {name: change for name, change in changes.items() if name not in ours}
        if self._active and changes:
            await asyncio.to_thread(self._attribute, git.folder, changes)
        for recording in at_rest:
            recording.edited, recording.commands = set(), None
        self.snapshot = new
        if new is not old:
            for turn in self._active:
                await self.keep(turn)
            await asyncio.to_thread(store.dump, self.store.snapshot, new)
        for turn in abandoned:
            await self.end(turn)
        return new

    async def begin(self, turn: str, git: Git) -> Recording:
        """Begin to record a turn. One that was parked goes on from its checkpoint."""
        await self.catch_up(git)
        recording = Recording(await self.store.load(turn) or Checkpoint())
        self._active[turn] = _Active(recording, git)
        return recording

    async def keep(self, turn: str) -> None:
        """Write a recording down, for the next host if this one should die."""
        file, recording = self.store.recordings / turn, self._active[turn].recording
        await asyncio.to_thread(store.dump, file, recording, is_durable=False)

    async def end(self, turn: str) -> Checkpoint:
        """Turn a recording that has caught up into a checkpoint."""
        recording, git = self._active[turn].recording, self._active[turn].git
        checkpoint = recording.checkpoint
        if recording.head:
            head = await repository.head(git)
            checkpoint.has_moved_head |= head.commit != recording.head.commit
            checkpoint.pushes |= await repository.pushes(git, recording.head, head)
        await self._copy_borrowed(checkpoint, git)
        is_empty = replace(checkpoint, has_run_commands=False) == Checkpoint()
        if not is_empty or (self.store.checkpoints / turn).exists():
            await self.store.save(turn, checkpoint)
        self.forget(turn)
        return checkpoint

    def forget(self, turn: str) -> None:
        self._active.pop(turn, None)
        (self.store.recordings / turn).unlink(missing_ok=True)

    def release(self) -> bool:
        """Drop the folder's state from memory, unless a turn is being recorded."""
        self.snapshot = self.snapshot if self._active else None
        return not self._active

    async def revert(self, turn: str, git: Git, *, is_redo: bool) -> link.Reverted | None:
        if self._active or (self.store.recordings / turn).exists():
            await self.catch_up(git)
        if not (checkpoint := await self.store.load(turn)):
            return None
        reverted = await restoring.restore(git.folder, self.store, checkpoint, is_redo=is_redo)
        if self._active:
            await self.catch_up(git, ours=checkpoint.changes)
        return reverted

    def _open(self, folder: Path) -> Snapshot | None:
        self.store.create(real(folder))
        return store.load(self.store.snapshot, Snapshot)

    def _attribute(self, top: Path, changes: dict[bytes, Change]) -> None:
        for name, change in changes.items():
            found = files.look_up(top, name) if change.after and change.is_of_file else None
            path = real(top) / os.fsdecode(name)
            able = [
                active.recording
                for active in self._active.values()
                if not ((sandbox := active.git.site.sandbox) and sandbox.hides(path, inside=top))
            ]
            recordings.attribute(name, change, found.st_ctime_ns if found else 0, able)

    async def _adopt_abandoned(self, git: Git) -> list[str]:
        """Take up the recordings of turns whose host died. They count until that moment."""
        adopted = []
        for file in self.store.recordings.glob("[!.]*"):
            if file.name not in self._active and (recording := store.load(file, Recording)):
                died_at = min(file.stat().st_mtime_ns + int(2e9 * HEARTBEAT), self._host_started_at)
                recording.paused_at = recording.paused_at or died_at
                self._active[file.name] = _Active(recording, git)
                adopted.append(file.name)
        return adopted

    async def _copy_borrowed(self, checkpoint: Checkpoint, git: Git) -> None:
        """Copy the contents that only the workspace's repository has, as it may drop them."""

        async def own(entry: Entry | None) -> Entry | None:
            if not (entry and entry.is_borrowed):
                return entry
            if (data := await read(entry.blob)) is None:
                return Entry(entry.stamp)
            await asyncio.to_thread(store.put_blob, stream, data)
            return Entry(entry.stamp, entry.blob)

        changes = checkpoint.changes
        if not any(e and e.is_borrowed for c in changes.values() for e in (c.before, c.after)):
            return
        async with self.store.importing() as stream, store.reading(git) as read:
            checkpoint.changes = {
                name: replace(
                    change, before=await own(change.before), after=await own(change.after)
                )
                for name, change in changes.items()
            }

    def _left_out(self, top: Path) -> set[bytes]:
        """Our own files, if they are in the folder."""
        state, top = real(self._paths.state_dir), real(top)
        inside = [bytes(state.relative_to(top))] if state.is_relative_to(top) else []
        return {link.UPLOADS.encode(), *inside}
