"""Paths in which an agent may have planted symbolic links. Everything here blocks."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

MAX_LINKS = 40


def real(path: str | Path) -> Path:
    """Follow every link in a path. Unlike `Path.resolve`, this does not raise at a loop."""
    return Path(os.path.realpath(path))


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    """Like `Path.is_relative_to` for real paths, at a tenth of its cost."""
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def trail(path: Path, *, distrusted: Iterable[Path] = ()) -> list[Path]:
    """Each link on the way to a path, then where it ends.

    Empty if it leads nowhere, or through a link in a distrusted folder.
    """
    links: list[Path] = []
    here, ahead = "/", list(path.parts)  # As text, since a sandbox's start walks dozens of paths.
    while ahead:
        step = os.path.normpath(os.path.join(here, ahead.pop(0)))  # noqa: PTH118
        try:
            is_link = stat.S_ISLNK(os.lstat(step).st_mode)
        except (OSError, ValueError):
            return []
        if not is_link:
            here = step
        elif len(links) == MAX_LINKS or is_within(link := Path(step), distrusted):
            return []
        else:
            links.append(link)
            ahead[:0] = link.readlink().parts
    return [*links, Path(here)]


@contextlib.contextmanager
def opened_folder(top: Path, inside: Path, *, create: bool = False) -> Iterator[int]:
    """A descriptor of a folder under `top`. A link on the way, however late, is an `OSError`."""
    with contextlib.ExitStack() as stack:
        folder = os.open(top, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, folder)
        for name in inside.parts:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            stack.callback(os.close, folder)
        yield folder


def open_in(folder: int, name: str, flags: int) -> int:
    """An `opener` that follows no link, and does not wait at a pipe."""
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)
