"""Copies files between folders that running agents may be changing. Everything here blocks."""

import contextlib
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from bot.host.system.symlinks import open_in, opened_folder


@dataclass(frozen=True, slots=True)
class Tree:
    """The files in the folder `inside` of `top`. Below `top`, no link is ever followed."""

    top: Path
    inside: Path = Path()

    def __truediv__(self, name: str | Path) -> "Tree":
        return Tree(self.top, self.inside / name)

    @property
    def path(self) -> Path:
        return self.top / self.inside

    def files(self) -> dict[Path, int]:
        """The size of each regular file, at any depth. A folder that is missing has none."""
        found = {}
        with contextlib.suppress(OSError), self._opened(Path()) as top:
            for inside, _, names, folder in os.fwalk(dir_fd=top):
                for name in names:
                    with contextlib.suppress(FileNotFoundError):
                        if stat.S_ISREG((facts := os.lstat(name, dir_fd=folder)).st_mode):
                            found[Path(inside, name)] = facts.st_size
        return found

    def has(self, name: Path) -> bool:
        """Whether this is a regular file or a link."""
        try:
            with self._opened(name.parent) as folder:
                mode = os.lstat(name.name, dir_fd=folder).st_mode
        except OSError:
            return False
        return stat.S_ISREG(mode) or stat.S_ISLNK(mode)

    @contextlib.contextmanager
    def reading(self, name: Path) -> Iterator[BinaryIO]:
        with (
            self._opened(name.parent) as folder,
            open(name.name, "rb", opener=partial(open_in, folder)) as file,
        ):
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise FileNotFoundError(f"{name} is not a file")
            yield file

    def write(self, name: Path, data: bytes) -> None:
        with self._writing(name) as file:
            file.write(data)

    def edit(self, name: Path, change: Callable[[bytes], bytes], *, limit: int) -> None:
        """Replace a file, with the same mode, if `change` alters its contents."""
        with self.reading(name) as original:
            if (facts := os.fstat(original.fileno())).st_size > limit:
                raise OSError(f"{name} is over the limit of {limit:,} bytes")
            old = original.read(facts.st_size)
        if (new := change(old)) != old:
            with self._writing(name) as file:
                os.fchmod(file.fileno(), facts.st_mode & 0o777)
                file.write(new)

    def remove(self, name: Path) -> None:
        if self.has(name):
            with self._opened(name.parent) as folder:
                os.unlink(name.name, dir_fd=folder)

    def copy(self, name: Path, to: "Tree") -> None:
        """Copy a file with its mode and time, or a link as a link, over whatever is there."""
        with self._opened(name.parent) as folder:
            if stat.S_ISLNK(os.lstat(name.name, dir_fd=folder).st_mode):
                with to._replacing(name) as (there, draft):
                    os.symlink(os.readlink(name.name, dir_fd=folder), draft, dir_fd=there)
                return
        with self.reading(name) as original, to._writing(name) as copy:
            facts = os.fstat(original.fileno())
            shutil.copyfileobj(original, copy)
            copy.flush()
            os.fchmod(copy.fileno(), facts.st_mode & 0o777)
            os.utime(copy.fileno(), ns=(facts.st_atime_ns, facts.st_mtime_ns))

    @contextlib.contextmanager
    def _writing(self, name: Path) -> Iterator[BinaryIO]:
        with (
            self._replacing(name) as (folder, draft),
            open(draft, "xb", opener=partial(open_in, folder)) as file,
        ):
            yield file

    @contextlib.contextmanager
    def _replacing(self, name: Path) -> Iterator[tuple[int, str]]:
        """A folder, and a new name in it for the file that then takes the place of `name`."""
        draft = f".crewline-{secrets.token_hex(8)}"
        with self._opened(name.parent, create=True) as folder:
            try:
                yield folder, draft
                with contextlib.suppress(FileNotFoundError):
                    if stat.S_ISDIR(os.lstat(name.name, dir_fd=folder).st_mode):
                        shutil.rmtree(name.name, dir_fd=folder)
                os.replace(draft, name.name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)

    def _opened(self, folder: Path, *, create: bool = False) -> AbstractContextManager[int]:
        if (inside := self.inside / folder).is_absolute() or ".." in inside.parts:
            raise PermissionError(f"{inside} is outside {self.top}")
        return opened_folder(self.top, inside, create=create)
