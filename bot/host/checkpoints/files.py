"""Reads a folder's files as git would name their contents. Everything here blocks.

Names are bytes, from the top of the folder. An agent may be at work there, so no link is followed.
"""

import hashlib
import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct

from bot.host.system.symlinks import open_in, opened_folder

MAX_FILES = 200_000
MAX_FILE = 32 * 2**20
"""Bytes. Of a larger file, a checkpoint knows only that it has changed."""
CLOCK_TICK = 20_000_000
"""Nanoseconds by which a file's times may lag behind the clock."""

Stamp = tuple[int, int, int, int]
"""A file's mode, size, and the times of the last changes to its content and to its inode."""


class TooManyFiles(Exception):
    pass


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """A file, a link or a folder."""

    stamp: Stamp
    blob: str = ""
    """The id of its content. Empty for a folder, and for a file that could not be saved."""
    is_borrowed: bool = False
    """Only the workspace's own repository has the content."""

    @property
    def mode(self) -> int:
        return self.stamp[0]

    @property
    def modified_at(self) -> int:
        return self.stamp[2]

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_saved(self) -> bool:
        return self.is_folder or bool(self.blob)


def is_same(one: Entry | None, other: Entry | None) -> bool:
    if not (one and other):
        return one is other
    if one.blob and other.blob:
        return (one.mode, one.blob) == (other.mode, other.blob)
    return one.stamp[:3] == other.stamp[:3]


def stamp_of(found: os.stat_result) -> Stamp:
    if stat.S_ISDIR(found.st_mode):
        return found.st_mode, 0, 0, 0
    return found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def trusted(stamp: Stamp) -> Stamp:
    """A stamp to remember. A very fresh one is spoilt, as a further change might leave it as is."""
    mode, size, modified, changed = stamp
    tick = CLOCK_TICK if changed % 10**9 else 2 * 10**9
    return (mode, size, modified, 0) if time.time_ns() - changed < tick else stamp


def blob_id(data: bytes, *, like: str = "") -> str:
    """A content's id in our store, or in the repository that the id `like` is from."""
    algorithm = "sha256" if len(like) == 64 else "sha1"
    digest = hashlib.new(algorithm, b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


@contextmanager
def parent_of(top: Path, name: bytes, *, create: bool = False) -> Iterator[tuple[int, str]]:
    """A descriptor of the folder that a name is in, and the last part of the name."""
    inside, _, last = os.fsdecode(name).rpartition("/")
    with opened_folder(top, Path(inside), create=create) as folder:
        yield folder, last


def look_up(top: Path, name: bytes) -> os.stat_result | None:
    try:
        with parent_of(top, name) as (folder, last):
            return os.lstat(last, dir_fd=folder)
    except OSError:
        return None


def read(folder: int, name: str, stamp: Stamp) -> bytes | None:
    """A file's content or a link's target. None if it is neither, too large or unreadable."""
    mode, size, *_ = stamp
    try:
        if stat.S_ISLNK(mode):
            return os.fsencode(os.readlink(name, dir_fd=folder))
        if not stat.S_ISREG(mode) or size > MAX_FILE:
            return None
        with open(name, "rb", opener=partial(open_in, folder)) as file:
            return file.read(size)
    except OSError:
        return None


class Walk:
    """Finds the stamps of a folder's files, without those that are ignored."""

    def __init__(self, top: Path, ignored: set[bytes]) -> None:
        self._top = bytes(top)
        self.ignored = ignored
        self.skipped: set[bytes] = set()
        """The names that it came across, and that are ignored, unreadable or `.git`."""
        self.stamps: dict[bytes, Stamp] = {}

    @property
    def repositories(self) -> set[bytes]:
        """The top, and each folder below it that has ignore rules of its own."""
        found = (name for name in self.skipped if name.rpartition(b"/")[2] == b".git")
        return {b"", *(name.removesuffix(b".git") for name in found)}

    def covers(self, known: Mapping[bytes, Entry]) -> bool:
        """Walk everything, but give up at a folder that is not known: git may have it ignored."""
        ahead = [b""]
        while ahead:
            folders = self._list(ahead.pop())
            if not all(name in known and known[name].is_folder for name in folders):
                return False
            ahead += (name + b"/" for name in folders)
        return True

    def enter(self, repository: bytes) -> list[bytes]:
        """Walk one repository, and return those inside it, which have their own ignore rules."""
        ahead, nested = [repository], list[bytes]()
        while ahead:
            for name in self._list(ahead.pop()):
                is_nested = os.path.lexists(b"%s/%s/.git" % (self._top, name))
                (nested if is_nested else ahead).append(name + b"/")
        return nested

    def _list(self, inside: bytes) -> list[bytes]:
        """Stamp what is in one folder, and return the folders among that.

        A scan spends most of its time in this loop, so it does not call `stamp_of`.
        """
        path, stamps, ignored = b"%s/%s" % (self._top, inside), self.stamps, self.ignored
        folders = list[bytes]()
        try:
            listing, folder = os.listdir(path), os.open(path, os.O_RDONLY | os.O_DIRECTORY)  # noqa: PTH208
        except OSError:
            self.skipped.add(inside.removesuffix(b"/"))
            return folders
        for last in listing:
            if (name := inside + last) in ignored or last == b".git":
                self.skipped.add(name)
            else:
                try:
                    found = os.lstat(last, dir_fd=folder)
                except OSError:
                    continue
                if stat.S_ISREG(mode := found.st_mode) or stat.S_ISLNK(mode):
                    stamps[name] = mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns
                elif stat.S_ISDIR(mode):
                    stamps[name] = stamp_of(found)
                    folders.append(name)
        os.close(folder)
        if len(stamps) > MAX_FILES:
            raise TooManyFiles
        return folders


def lineage(name: bytes) -> Iterator[bytes]:
    """A name, and the folders that it is in."""
    while name:
        yield name
        name = name.rpartition(b"/")[0]
