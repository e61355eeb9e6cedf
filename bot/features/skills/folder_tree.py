"""A folder of skills on the gateway's machine.

The gateway can read what no agent may, and an agent may be able to write to the folder. So a link
is followed only where that cannot carry such a file to an agent, and a file is opened by a path
that is known to have no link, without following one that has appeared since.
"""

import errno
import os
import stat
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Self

from bot.config.model import Config
from bot.features.skills.reading import Broken
from bot.features.skills.trees import Entry, Kind

MAX_LINKS = 40

_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
_PASSING = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


@dataclass(frozen=True, slots=True)
class Bounds:
    writable: tuple[Path, ...]
    """Where an agent may have made a link."""
    private: tuple[Path, ...]
    """What is never read."""

    @classmethod
    def of(cls, config: Config) -> Self:
        """Blocks."""
        home = config.environ.get("HOME", "~")
        mounts = (it for agent in config.agents.values() for it in config.sandbox_for(agent).mounts)
        shared = (it.removesuffix(":rw") for it in mounts if it.endswith(":rw"))
        return cls(
            writable=(
                *(workspace.path for workspace in config.workspaces.values()),
                *config.repos.roots,
                config.state_dir,
                *(Path(os.path.realpath(home + it[1:] if it[:1] == "~" else it)) for it in shared),
            ),
            private=config.own_paths,
        )


class FolderTree:
    def __init__(self, folder: Path, bounds: Bounds) -> None:
        """Raises `Broken` and `OSError`."""
        self._bounds = bounds
        real, planted = self._resolve(PurePosixPath(folder))
        if planted:
            raise Broken("untrusted_link", "")
        # The operator may keep skills in the state's folder, but never means all of that.
        self._private = [it for it in bounds.private if it not in Path(real).parents]
        if self._is_private(real):
            raise Broken("own_file", "")
        self.top = _entry(real)

    def children(self, folder: Entry, limit: int) -> list[Entry]:
        descriptor = _open(folder.path, os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as listing:
                paths = ((folder.path / it.name, it) for it in islice(listing, limit))
                return [
                    _entry(path, it.stat(follow_symlinks=False))
                    for path, it in paths
                    if not self._is_private(path)
                ]
        finally:
            os.close(descriptor)

    def follow(self, link: Entry, *, in_skill: Entry | None) -> Entry | None:
        """Only a link that the operator made may lead away, and only to a skill."""
        real, planted = self._resolve(link.path)
        home = (in_skill or self.top).path
        is_skill = not in_skill or link.path.name.lower() == real.name.lower() == "skill.md"
        is_allowed = real.is_relative_to(home) or (is_skill and not planted)
        return _entry(real) if is_allowed and not self._is_private(real) else None

    def read(self, file: Entry) -> bytes:
        with open(_open(file.path, os.O_NONBLOCK), "rb") as opened:
            is_file = stat.S_ISREG(os.fstat(opened.fileno()).st_mode)
            return opened.read(file.size) if is_file else b""

    def _is_private(self, path: PurePosixPath) -> bool:
        return any(path.parts[: len(it.parts)] == it.parts for it in self._private)

    def _resolve(self, path: PurePosixPath) -> tuple[PurePosixPath, bool]:
        """The real path, and whether an agent may have made a link on the way."""
        real, ahead, links, planted = Path("/"), [*reversed(path.parts)], 0, False
        while ahead:
            step = real.parent if (name := ahead.pop()) == ".." else real / name
            if not step.is_symlink():
                real = step
                continue
            if (links := links + 1) > MAX_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
            planted |= any(map(real.is_relative_to, self._bounds.writable))
            ahead += reversed(step.readlink().parts)
        return PurePosixPath(real), planted


def _entry(path: PurePosixPath, known: os.stat_result | None = None) -> Entry:
    status = known or os.lstat(path)
    kind = _KINDS.get(stat.S_IFMT(status.st_mode), "other")
    version = status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return Entry(path, kind, status.st_size, bool(status.st_mode & stat.S_IXUSR), version)


def _open(path: PurePosixPath, flags: int) -> int:
    """Open a path to read it, and follow no link anywhere in it."""
    folder = os.open("/", _PASSING)
    try:
        for name in path.parts[1:-1]:
            inner = os.open(name, _PASSING, dir_fd=folder)
            os.close(folder)
            folder = inner
        return os.open(path.name or ".", flags | os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder)
    finally:
        os.close(folder)
