"""A folder's state, and how it is brought up to date.

A scan compares stamps, and reads only the files whose stamps have changed. While no name is new,
it does not start git either.
"""

import asyncio
import contextlib
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import IO

from msgspec import Struct, field

from bot.host.checkpoints import files, repository, store
from bot.host.checkpoints.files import Entry, Stamp, Walk
from bot.host.checkpoints.store import Change, Store
from bot.host.system.git import Git
from bot.host.system.symlinks import opened_folder
from bot.host.workspaces.untracked import CACHES

MAX_COPIED = 256 * 2**20
"""Bytes that one scan saves. The smallest files go first."""
BORROW_FROM = 200
"""When more files than this are to be saved, those that the last commit holds are not copied."""


class Snapshot(Struct, frozen=True):
    entries: dict[bytes, Entry] = field(default_factory=dict)
    ignored: set[bytes] = field(default_factory=set)
    is_repository: bool = False

    def ignores(self, name: bytes) -> bool:
        return name not in self.entries and not self.ignored.isdisjoint(files.lineage(name))


class Scanner:
    def __init__(self, git: Git, objects: Store, left_out: set[bytes]) -> None:
        self._git = git
        self._store = objects
        self._left_out = left_out
        self._top = git.folder

    async def scan(self, old: Snapshot | None) -> tuple[Snapshot, dict[bytes, Change]]:
        """The state now, which is `old` itself if nothing was touched, and what has changed."""
        known = old or Snapshot()
        walk, is_repository = Walk(self._top, set(known.ignored)), known.is_repository
        stale = await asyncio.to_thread(self._stale_among_known, walk, old) if old else None
        if stale == set():
            return known, {}
        if stale is None or any(name.endswith(b".gitignore") for name in stale):
            walk, is_repository = await self._walk_afresh()
            stale = await asyncio.to_thread(self._stale, walk, known)
        committed = await repository.committed(self._git) if len(stale) > BORROW_FROM else {}
        entries = {name: entry for name, entry in known.entries.items() if name not in stale}
        async with self._store.importing() as stream:
            found = {name: walk.stamps[name] for name in stale if name in walk.stamps}
            entries |= await asyncio.to_thread(self._read, found, known, committed, stream)
        # A file that is no longer ignored was not made just now, and must never be deleted.
        pairs = ((n, known.entries.get(n), entries.get(n)) for n in stale if not known.ignores(n))
        changes = {n: Change(was, now) for n, was, now in pairs if not files.is_same(was, now)}
        return Snapshot(entries, walk.ignored, is_repository), changes if old else {}

    async def _walk_afresh(self) -> tuple[Walk, bool]:
        """Walk with git's present rules. Also says whether the folder is in a repository."""
        walk, ahead, is_repository = Walk(self._top, set(self._left_out)), [b""], False
        for inside in ahead:
            ignored = await repository.ignored(self._git, inside)
            is_repository |= not inside and ignored is not None
            if ignored is None:
                ignored = await self._ignored_without_repository(inside)
            walk.ignored |= {inside + name for name in ignored}
            ahead += await asyncio.to_thread(walk.enter, inside)
        return walk, is_repository

    async def _ignored_without_repository(self, inside: bytes) -> set[bytes]:
        """What a plain folder's .gitignore files name, and the usual caches."""
        tree = str(self._top / os.fsdecode(inside))
        git = replace(self._store.git, options=("-C", tree, "--work-tree=."))
        caches = (f"--exclude={name}" for name in CACHES)
        return repository.ignored_among(await git(*repository.IGNORED, *caches))

    def _stale_among_known(self, walk: Walk, known: Snapshot) -> set[bytes] | None:
        """None if there is a new name, about which git must be asked."""
        return self._stale(walk, known) if walk.covers(known.entries) else None

    def _stale(self, walk: Walk, known: Snapshot) -> set[bytes]:
        """The names that are new, gone or stamped otherwise. A known one is never ignored."""
        stamps, entries = walk.stamps, known.entries
        for name in entries.keys() - stamps.keys():
            is_ignored = not walk.ignored.isdisjoint(files.lineage(name))
            if is_ignored and (found := files.look_up(self._top, name)):
                stamps[name] = files.stamp_of(found)
        changed = {
            n for n, stamp in stamps.items() if n not in entries or entries[n].stamp != stamp
        }
        return changed | (entries.keys() - stamps.keys())

    def _read(
        self,
        stamps: Mapping[bytes, Stamp],
        known: Snapshot,
        committed: Mapping[bytes, str],
        stream: IO[bytes],
    ) -> dict[bytes, Entry]:
        """Make entries, and put in the stream those contents that nothing holds yet."""
        entries = {name: Entry(stamp) for name, stamp in stamps.items()}
        names = [name for name, stamp in stamps.items() if not stat.S_ISDIR(stamp[0])]
        # By order of magnitude, so that the files of one folder stay together.
        names.sort(key=lambda name: ((stamps[name][1] >> 18).bit_length(), _folder_of(name)))
        for name, folder, last in _opened(self._top, names):
            has_room = stream.tell() + stamps[name][1] <= MAX_COPIED
            stamp = files.trusted(stamps[name])
            data = files.read(folder, last, stamp) if has_room or name in committed else None
            if data is None:
                continue
            blob, was = files.blob_id(data), known.entries.get(name)
            if was and was.blob == blob:
                entries[name] = Entry(stamp, blob, was.is_borrowed)
            elif committed.get(name) == blob:
                entries[name] = Entry(stamp, blob, is_borrowed=True)
            elif has_room:
                store.put_blob(stream, data)
                entries[name] = Entry(stamp, blob)
        return entries


def _folder_of(name: bytes) -> bytes:
    return name.rpartition(b"/")[0]


def _opened(top: Path, names: Iterable[bytes]) -> Iterator[tuple[bytes, int, str]]:
    """Each name that can be reached, with a descriptor of its folder and its last part."""
    for inside, group in groupby(names, _folder_of):
        with contextlib.ExitStack() as stack:
            try:
                folder = stack.enter_context(opened_folder(top, Path(os.fsdecode(inside))))
            except OSError:
                continue
            yield from ((name, folder, os.fsdecode(name.rpartition(b"/")[2])) for name in group)
