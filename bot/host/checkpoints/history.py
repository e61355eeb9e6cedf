"""One folder's history: its last known state, the turns at work in it, and their checkpoints."""

import asyncio
import os
import time
from collections.abc import Container, Set
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bot.base.tasks import both
from bot.host.checkpoints import files, recordings, refs, reports, restoring, store
from bot.host.checkpoints.files import Entry
from bot.host.checkpoints.recordings import Recording
from bot.host.checkpoints.snapshots import Scan, Scanner, Snapshot
from bot.host.checkpoints.store import Checkpoint, Store
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.system.symlinks import real
from bot.link import messages as link
from bot.link.paths import HostPaths

HEARTBEAT = 2.0
"""Seconds between the touches of a recording's file, which tell when its host died."""
MAX_KEPT = 500
"""The most files of a snapshot that stays in memory between turns."""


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
        self._refs = refs.RefCache()
        self._active: dict[str, _Active] = {}

    async def catch_up(
        self,
        git: Git,
        *,
        edits: Set[bytes] | None = None,
        ours: Container[bytes] = (),
        is_afresh: bool = False,
    ) -> Snapshot:
        """Scan the folder, and give each change to the turn that made it, unless it is `ours`.

        With `edits`, only they and the files that turns have edited are scanned, unless a command
        has run. `is_afresh` has git say anew what is ignored.
        """
        old = await self._load(git)
        abandoned = await self._adopt_abandoned(git)
        active = [active.recording for active in self._active.values()]
        at_rest = [recording for recording in active if recording.paused_at]
        scanner = Scanner(git, self.store, self._left_out(git.folder), is_in_turn=bool(active))
        if is_afresh or not old:
            scan = await scanner.scan_afresh(old)
        elif edits is None or any(recording.commands is not None for recording in active):
            scan = await scanner.scan(old)
        else:
            scan = await scanner.scan_names(old, {*edits}.union(*(one.edited for one in active)))
        if active and (scan.changes or scan.lost):
            await asyncio.to_thread(self._attribute, git.folder, scan, ours)
        for recording in at_rest:
            recording.edited, recording.commands = set(), None
        self.snapshot = new = scan.snapshot
        if new is not old:
            for turn in self._active:
                await self.keep(turn)
            await asyncio.to_thread(store.dump, self.store.snapshot, new)
        for turn in abandoned:
            await self.end(turn)
        return new

    async def begin(self, turn: str, git: Git) -> Recording:
        """Begin to record a turn. One that was parked goes on from its checkpoint."""
        if known := await self._load(git):
            # `git add --force` and `git rm --cached` change what is ignored, and touch no file.
            is_afresh = known.is_repository and await self._refs.refresh(git)
            snapshot = await self.catch_up(git, is_afresh=is_afresh)
        else:
            snapshot, _ = await both(self.catch_up(git), self._refs.refresh(git))
        if snapshot.is_repository and known and not known.is_repository:
            await self._refs.refresh(git)
        start = self._refs.refs if snapshot.is_repository else refs.Refs()
        checkpoint = await self.store.load(turn) or Checkpoint(time.time_ns(), start.head)
        self._active[turn] = _Active(recording := Recording(checkpoint, start), git)
        return recording

    async def keep(self, turn: str) -> None:
        """Write a recording down, for the next host if this one should die."""
        file, recording = self.store.recordings / turn, self._active[turn].recording
        await asyncio.to_thread(store.dump, file, recording, is_durable=False)

    async def end(self, turn: str) -> Checkpoint:
        """Turn a recording that has caught up into a checkpoint."""
        recording, git = self._active[turn].recording, self._active[turn].git
        checkpoint = recording.checkpoint
        has_moved_head = False
        if checkpoint.has_run_commands and self.snapshot and self.snapshot.is_repository:
            await self._refs.refresh(git)
            before, after, is_expected = recording.refs, self._refs.refs, checkpoint.may_have_pushed
            checkpoint.pushes |= await refs.pushes(git, before, after, is_expected=is_expected)
            has_moved_head = after.head != before.head
        if self.snapshot:
            checkpoint.ignored = {*filter(self.snapshot.ignores, checkpoint.changes)}
        recording.note_moved_in()
        await self._copy_borrowed(checkpoint, git)
        if checkpoint.has_effects or has_moved_head or (self.store.checkpoints / turn).exists():
            await self.store.save(turn, checkpoint)
        self.forget(turn)
        return checkpoint

    def forget(self, turn: str) -> None:
        self._active.pop(turn, None)
        (self.store.recordings / turn).unlink(missing_ok=True)

    @property
    def is_recording(self) -> bool:
        return bool(self._active)

    def save_memory(self) -> None:
        """Drop a large snapshot from memory, unless a turn is being recorded."""
        if self.snapshot and len(self.snapshot.entries) > MAX_KEPT and not self._active:
            self.snapshot = None

    async def summary(self, turn: str, git: Git) -> link.TurnChanges:
        """What a turn has changed, also if it died with its host."""
        is_abandoned = (self.store.recordings / turn).exists()
        snapshot = await (self.catch_up(git) if is_abandoned else self._load(git))
        checkpoint = await self.store.load(turn) or Checkpoint()
        is_repository = bool(snapshot and snapshot.is_repository)
        return await reports.summary(self.store, turn, checkpoint, is_repository=is_repository)

    async def revert(
        self, turn: str, git: Git, *, is_redo: bool, besides: Container[str] = ()
    ) -> link.Reverted | None:
        if self._active or (self.store.recordings / turn).exists():
            await self.catch_up(git)
        if not (checkpoint := await self.store.load(turn)):
            return None
        changes = checkpoint.changes.items()
        checkpoint.changes = {name: it for name, it in changes if os.fsdecode(name) not in besides}
        fates = await restoring.restore(git.folder, self.store, checkpoint, is_redo=is_redo)
        if self._active:
            await self.catch_up(git, ours=checkpoint.changes)
        return reports.of_files(fates) if is_redo else await reports.of_undo(git, checkpoint, fates)

    async def revert_in_copy(
        self, turn: str, copy: Site, original: Path, *, is_redo: bool
    ) -> link.Reverted | None:
        """Revert a turn in a sandbox's copy of this folder, but no file that the copy left out."""
        if not ((checkpoint := await self.store.load(turn)) and (sandbox := copy.sandbox)):
            return None
        top, inside = real(original), bytes(copy.subfolder) + b"/" if copy.checkout else b""
        checkpoint.moved_in = {inside + name for name in checkpoint.moved_in}
        checkpoint.changes = {
            inside + name: change
            for name, change in checkpoint.changes.items()
            if not (
                name in checkpoint.ignored or sandbox.hides(top / os.fsdecode(name), inside=top)
            )
        }
        fates = await restoring.restore(copy.top, self.store, checkpoint, is_redo=is_redo)
        return reports.of_files(fates)

    async def _load(self, git: Git) -> Snapshot | None:
        if not (self.snapshot and self.store.snapshot.exists()):
            self.snapshot = await asyncio.to_thread(self._open, git.folder)
        return self.snapshot

    def _open(self, folder: Path) -> Snapshot | None:
        self.store.create(real(folder))
        return store.load(self.store.snapshot, Snapshot)

    def _attribute(self, top: Path, scan: Scan, ours: Container[bytes]) -> None:
        for active in self._active.values():
            if active.recording.commands is not None:
                active.recording.checkpoint.uncovered |= scan.lost
        for name, change in scan.changes.items():
            if name in ours:
                continue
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
