"""A commit's files, read from git's objects. Nothing is checked out, so no filter or hook runs."""

import errno
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

from bot.features.skills.reading import Broken
from bot.features.skills.trees import Entry, Kind

MAX_LISTING = 100_000
"""The files and folders of one commit."""
MAX_LINKS = 40
MAX_LINK = 4096
"""Bytes."""

_ROOT = PurePosixPath("/")
_KINDS: dict[bytes, Kind] = {b"100": "file", b"040": "folder", b"120": "link"}


class GitTree:
    def __init__(self, entries: Sequence[Entry], objects: subprocess.Popen[bytes]) -> None:
        self._objects = objects
        self._entries = {it.path: it for it in entries}
        self._children = defaultdict[PurePosixPath, list[Entry]](list)
        for entry in self._entries.values():
            self._children[entry.path.parent].append(entry)
        self._entries[_ROOT] = Entry(_ROOT, "folder")

    def children(self, folder: Entry, limit: int) -> list[Entry]:
        return self._children[folder.path][:limit]

    def follow(self, link: Entry, *, in_skill: Entry | None) -> Entry | None:
        """A link may lead anywhere in the repository: its author could have copied that."""
        return self.find(link.path)

    def find(self, path: PurePosixPath) -> Entry | None:
        """The entry at a path, links followed. None if that leaves the repository."""
        entry, ahead, links = self._entries[_ROOT], [*reversed(path.parts[1:])], 0
        while ahead:
            if (name := ahead.pop()) == ".." and entry.path == _ROOT:
                return None
            step = self._entries.get(entry.path.parent if name == ".." else entry.path / name)
            if not step:
                raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
            if step.kind != "link":
                entry = step
                continue
            if (links := links + 1) > MAX_LINKS or step.size > MAX_LINK:
                return None
            if (target := PurePosixPath(os.fsdecode(self.read(step)))).is_absolute():
                return None
            ahead += reversed(target.parts)
        return entry

    def read(self, file: Entry) -> bytes:
        requests, answers = self._objects.stdin, self._objects.stdout
        assert requests
        assert answers
        requests.write(f"{file.version}\n".encode())
        requests.flush()
        if not answers.readline().endswith(f" blob {file.size}\n".encode()):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return answers.read(file.size + 1)[:-1]


@contextmanager
def open_tree(git: Sequence[str], env: Mapping[str, str], commit: str) -> Iterator[GitTree]:
    """Blocks. Raises `Broken` and `OSError`."""

    def start(*arguments: str) -> subprocess.Popen[bytes]:
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        return subprocess.Popen([*git, *arguments], env=env, stdin=pipe, stdout=pipe, stderr=quiet)

    with start("ls-tree", "-rtlz", commit) as lister:
        assert lister.stdout
        listing = lister.stdout.read(limit := 300 * MAX_LISTING)
    if len(listing) == limit or listing.count(b"\0") > MAX_LISTING:
        raise Broken("source_too_wide", "", detail=MAX_LISTING)
    if lister.returncode:
        raise OSError(errno.EIO, os.strerror(errno.EIO))
    with start("cat-file", "--batch") as objects:
        yield GitTree([*filter(None, map(_entry, listing.split(b"\0")[:-1]))], objects)


def _entry(line: bytes) -> Entry | None:
    about, _, path = line.partition(b"\t")
    mode, _, name, size = about.split()
    if {b"", b".", b".."} & {*path.split(b"/")}:  # Git itself would refuse to check these out.
        return None
    kind, length = _KINDS.get(mode[:3], "other"), int(size) if size.isdigit() else 0
    return Entry(_ROOT / os.fsdecode(path), kind, length, mode == b"100755", name.decode())
