"""Takes a checkpoint's files from one of its sides to the other.

A file is replaced only while it is exactly as the other side has it, so nothing is overwritten that
the store does not hold. Each is replaced in one step, and a repeat finishes what a crash began.
"""

import asyncio
import contextlib
import os
import stat
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Literal

from bot.host.checkpoints import files, store
from bot.host.checkpoints.files import Entry
from bot.host.checkpoints.store import Checkpoint, Store
from bot.host.system.symlinks import open_in

DRAFT = ".crewline-undo"

Fate = Literal["restored", "changed_since", "unsaved", "moved_in", "failed"]


async def restore(
    top: Path, objects: Store, checkpoint: Checkpoint, *, is_redo: bool
) -> dict[Fate, list[bytes]]:
    moves = {
        name: (change.before, change.after) if is_redo else (change.after, change.before)
        for name, change in checkpoint.changes.items()
    }
    # What is in the way goes first, from the bottom up. Folders are then made from the top down.
    going = sorted((name for name, (_, new) in moves.items() if not new), reverse=True)
    fates: dict[Fate, list[bytes]] = defaultdict(list)
    has_files = any(change.is_of_file for change in checkpoint.changes.values())
    async with store.reading(objects.git) as read:
        for name in (*going, *sorted(moves.keys() - going)):
            change, (old, new) = checkpoint.changes[name], moves[name]
            data = await read(new.blob) if new and new.blob else b""
            fate: Fate = "changed_since"
            if data is None or not all(entry.is_saved for entry in (old, new) if entry):
                fate = "unsaved"
            elif name in checkpoint.moved_in:
                fate = "moved_in"
            elif not change.is_shared:
                fate = await asyncio.to_thread(_move, top, name, old, new, data)
            if change.is_of_file or not has_files:
                fates[fate].append(name)
    return fates


def _move(top: Path, name: bytes, old: Entry | None, new: Entry | None, data: bytes) -> Fate:
    try:
        with files.parent_of(top, name, create=bool(new and not old)) as (folder, last):
            try:
                return _replace(folder, last, old, new, data)
            finally:
                _drop_draft(folder)
    except (FileNotFoundError, NotADirectoryError):
        return "changed_since" if new else "restored"
    except OSError:
        return "failed"


def _replace(folder: int, name: str, old: Entry | None, new: Entry | None, data: bytes) -> Fate:
    if new and not new.is_folder:
        _write_draft(folder, new, data)  # First, so that the look below is as late as can be.
    if files.is_same(now := _entry(folder, name), new):
        return "restored"
    changes_kind = bool(old and new and old.is_folder != new.is_folder)
    if not files.is_same(now, old) and (now or not changes_kind):
        return "changed_since"
    if now and (changes_kind or not new):
        (os.rmdir if now.is_folder else os.unlink)(name, dir_fd=folder)
    if new and new.is_folder:
        with contextlib.suppress(FileExistsError):
            os.mkdir(name, dir_fd=folder)
        os.fchmod(made := open_in(folder, name, os.O_DIRECTORY), stat.S_IMODE(new.mode))
        os.close(made)
    elif new:
        os.replace(DRAFT, name, src_dir_fd=folder, dst_dir_fd=folder)
    return "restored"


def _entry(folder: int, name: str) -> Entry | None:
    try:
        stamp = files.stamp_of(os.lstat(name, dir_fd=folder))
    except FileNotFoundError:
        return None
    data = files.read(folder, name, stamp)
    return Entry(stamp, "" if data is None else files.blob_id(data))


def _write_draft(folder: int, entry: Entry, data: bytes) -> None:
    _drop_draft(folder)
    if stat.S_ISLNK(entry.mode):
        os.symlink(data, DRAFT, dir_fd=folder)
        return
    with open(DRAFT, "xb", opener=partial(open_in, folder)) as file:
        os.fchmod(file.fileno(), stat.S_IMODE(entry.mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _drop_draft(folder: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(DRAFT, dir_fd=folder)
