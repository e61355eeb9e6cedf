"""A folder's state, and how it is brought up to date.

A scan compares stamps, and reads only the files whose stamps have changed. While no name is new,
it does not start git either.
"""

import asyncio
import contextlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import IO

from msgspec import Struct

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
    entries: dict[bytes, Entry]
    ignored: set[bytes]
    is_repository: bool

    def ignores(self, name: bytes) -> bool:
        return not self.ignored.isdisjoint(files.lineage(name))


@dataclass(frozen=True, slots=True)
class Scan:
    snapshot: Snapshot
    """The one that the scan began with, if nothing was touched."""
    changes: dict[bytes, Change] = field(default_factory=dict)
    lost: set[bytes] = field(default_factory=set)
    """The ignored names that are gone."""


class Scanner:
    def __init__(self, git: Git, objects: Store, left_out: set[bytes], *, is_in_turn: bool) -> None:
        """A file that comes to be ignored is followed only to the end of the turns that run."""
        self._git = git
        self._store = objects
        self._left_out = left_out
        self._is_in_turn = is_in_turn
        self._top = git.folder

    async def scan_names(self, known: Snapshot, names: Collection[bytes]) -> Scan:
        """Look only at these names, unless git has to say what is ignored."""
        found = {name: files.look_up(self._top, name) for name in names}
        stamps = {name: files.stamp_of(result) for name, result in found.items() if result}
        stale = _stale(stamps, {n: known.entries[n] for n in names if n in known.entries})
        if _needs_git(stale, known):
            return await self.scan_afresh(known)
        return await self._update(known, known, stale, stamps)

    async def scan(self, known: Snapshot) -> Scan:
        """Look at the whole folder, and ask git what is ignored only if that may have changed."""
        walk = Walk(self._top, known.ignored | self._left_out)
        if await asyncio.to_thread(walk.covers, known.entries) and walk.skipped == known.ignored:
            stale = await asyncio.to_thread(self._stale, walk, known)
            if not _needs_git(stale, known) or await self._ignores_the_same(walk, known):
                return await self._update(known, known, stale, walk.stamps)
        return await self.scan_afresh(known)

    async def scan_afresh(self, old: Snapshot | None) -> Scan:
        known = old or Snapshot({}, set(), is_repository=False)
        walk, is_repository = await self._walk_afresh()
        stale = await asyncio.to_thread(self._stale, walk, known)
        now = Snapshot(known.entries, walk.skipped, is_repository)
        scan = await self._update(known, old if old and now == old else now, stale, walk.stamps)
        lost = {name for name in known.ignored - now.ignored if not files.look_up(self._top, name)}
        return replace(scan, lost=lost - self._left_out) if old else Scan(scan.snapshot)

    async def _update(
        self, known: Snapshot, now: Snapshot, stale: set[bytes], stamps: Mapping[bytes, Stamp]
    ) -> Scan:
        """Read the stale names into `now`, whose entries are still those of `known`."""
        if not stale:
            return Scan(now)
        committed = await repository.committed(self._git) if len(stale) > BORROW_FROM else {}
        entries = {name: entry for name, entry in known.entries.items() if name not in stale}
        async with self._store.importing() as stream:
            found = {name: stamps[name] for name in stale if name in stamps}
            entries |= await asyncio.to_thread(self._read, found, known, committed, stream)
        # A file that is no longer ignored was not made just now, and must never be deleted.
        followed = (name for name in stale if name in known.entries or not known.ignores(name))
        pairs = ((name, known.entries.get(name), entries.get(name)) for name in followed)
        changes = {
            name: Change(was, new) for name, was, new in pairs if not files.is_same(was, new)
        }
        return Scan(Snapshot(entries, now.ignored, now.is_repository), changes)

    async def _walk_afresh(self) -> tuple[Walk, bool]:
        """Walk with git's present rules. Also says whether the folder is in a repository."""
        walk, ahead, is_repository = Walk(self._top, set(self._left_out)), [b""], False
        for inside in ahead:
            ignored, is_known_to_git = await self._ignored(inside)
            is_repository |= is_known_to_git and not inside
            walk.ignored |= ignored
            ahead += await asyncio.to_thread(walk.enter, inside)
        return walk, is_repository

    async def _ignores_the_same(self, walk: Walk, known: Snapshot) -> bool:
        """Whether git's present rules would have led to the same walk."""
        answers = {inside: await self._ignored(inside) for inside in walk.repositories}
        ignored = set[bytes]().union(*(names for names, _ in answers.values()))
        always = self._left_out | {inside + b".git" for inside in answers}
        is_same = ignored - always == known.ignored - always
        return is_same and answers[b""][1] == known.is_repository

    async def _ignored(self, inside: bytes) -> tuple[set[bytes], bool]:
        """What is ignored in a folder, and whether that folder is in a repository."""
        answer = await repository.ignored(self._git, inside)
        names = await self._ignored_without_repository(inside) if answer is None else answer
        return {inside + name for name in names}, answer is not None

    async def _ignored_without_repository(self, inside: bytes) -> set[bytes]:
        """What a plain folder's .gitignore files name, and the usual caches."""
        tree = str(self._top / os.fsdecode(inside))
        git = replace(self._store.git, options=("-C", tree, "--work-tree=."))
        caches = (f"--exclude={name}" for name in CACHES)
        return repository.ignored_among(await git(*repository.IGNORED, *caches))

    def _stale(self, walk: Walk, known: Snapshot) -> set[bytes]:
        for name in known.entries.keys() - walk.stamps.keys() if self._is_in_turn else ():
            is_ignored = not walk.skipped.isdisjoint(files.lineage(name))
            if is_ignored and (found := files.look_up(self._top, name)):
                walk.stamps[name] = files.stamp_of(found)
        return _stale(walk.stamps, known.entries)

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


def _stale(stamps: Mapping[bytes, Stamp], entries: Mapping[bytes, Entry]) -> set[bytes]:
    """The names that are new, gone or stamped otherwise."""
    changed = {n for n, entry in entries.items() if stamps.get(n) != entry.stamp}
    return changed | (stamps.keys() - entries.keys())


def _needs_git(stale: set[bytes], known: Snapshot) -> bool:
    """Whether what is ignored may have changed."""
    return any(name not in known.entries or name.endswith(b".gitignore") for name in stale)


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
