"""The files of a checkout that git cannot give back, and which of them we put there ourselves.

What `copy`, `setup` and uploads leave is stamped with its size and time, in a file beside the
checkout. Anything else, and anything whose stamp no longer fits, is somebody's work.
"""

import asyncio
import contextlib
import json
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from bot.host.system.git import Git

CACHES = frozenset(
    {
        *("node_modules", "bower_components", ".pnpm-store", ".npm", ".eslintcache"),
        *(".next", ".nuxt", ".svelte-kit", ".angular", ".turbo", ".parcel-cache", ".sass-cache"),
        *("__pycache__", ".venv", ".tox", ".nox", ".eggs", ".hypothesis", ".coverage"),
        *(".mypy_cache", ".pytest_cache", ".ruff_cache"),
        *(".gradle", ".dart_tool", ".zig-cache", ".ccache", ".cache", ".DS_Store"),
    }
)
_CACHE_SUFFIXES = ".pyc", ".egg-info", ".tsbuildinfo"
_CACHE_MARKS = "CACHEDIR.TAG", "pyvenv.cfg"


async def find(git: Git) -> set[str]:
    """Find untracked files, ignored or not, but no caches. A link counts as a file.

    Git only says what to leave out, so no list that is cut short or made up can lose a file or
    lead outside the folder.
    """
    listed = await git.ask("ls-files", "-z", "-v", "--recurse-submodules") or ""
    return await besides(listed.split("\0"), git.folder)


async def besides(listed: Iterable[str], checkout: Path) -> set[str]:
    """The same as `find`, given the entries of `git ls-files -v`."""
    return await asyncio.to_thread(lambda: {*_walk(checkout)} - tagged(listed, "HM"))


def tagged(listed: Iterable[str], tags: str) -> set[str]:
    """The names of those entries of `git ls-files -v` that have one of these tags."""
    return {entry[2:] for entry in listed if entry and entry[0] in tags}


def stamp(checkout: Path, names: Iterable[str]) -> None:
    """Record that these files are ours, as they are now. Blocks."""
    _append(checkout, {name: _stamp(checkout / name) for name in names})


def hand_down(original: Path, fork: Path, changed: Collection[str]) -> None:
    """Record which of the changed files that a fork has got were ours at first. Blocks."""
    _append(fork, dict.fromkeys(stamped(original).keys() & changed))


def stamped(checkout: Path) -> dict[str, list[int] | None]:
    """The stamp of each file that we have put there. Blocks."""
    stamps: dict[str, list[int] | None] = {}
    with contextlib.suppress(FileNotFoundError):
        for line in _stamps_of(checkout).read_text().splitlines():
            with contextlib.suppress(ValueError):  # A crash cut it short: those files are kept.
                stamps |= json.loads(line)
    return stamps


def untouched(checkout: Path) -> Collection[str]:
    """The stamped files that nobody has changed. Blocks."""
    stamps = stamped(checkout).items()
    return {name for name, was in stamps if was and was == _stamp(checkout / name)}


def forget(checkout: Path) -> None:
    _stamps_of(checkout).unlink(missing_ok=True)


def _append(checkout: Path, stamps: dict[str, list[int] | None]) -> None:
    with _stamps_of(checkout).open("a") as file:
        file.write(f"\n{json.dumps(stamps)}")


def _stamps_of(checkout: Path) -> Path:
    return checkout.with_suffix(".stamps")


def _stamp(file: Path) -> list[int] | None:
    try:
        found = file.lstat()
    except OSError:
        return None
    return [found.st_size, found.st_mtime_ns]


def _walk(checkout: Path) -> Iterator[str]:
    ahead = [] if checkout.is_symlink() else [""]
    while ahead:
        inside = ahead.pop()
        with os.scandir(checkout / inside) as listing:
            entries = {entry.name: entry for entry in listing}
        if inside and any(mark in entries for mark in _CACHE_MARKS):
            continue
        for name, entry in entries.items():
            if name in CACHES or name.endswith(_CACHE_SUFFIXES) or inside + name == ".git":
                continue
            mode = entry.stat(follow_symlinks=False).st_mode
            if stat.S_ISDIR(mode) and os.access(entry, os.R_OK | os.X_OK):
                ahead.append(f"{inside}{name}/")
            elif name != ".git" and (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                yield inside + name
