"""What has been found of the user's tools, and how to tell that it still holds. It all blocks."""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import filter as matching
from pathlib import Path

from bot.host.system.mirrors import Login, Mirror
from bot.host.system.mounts import SYSTEM
from bot.host.system.symlinks import is_within, real, trail

MAX_SETTINGS = 2**20

_SHARED = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_CACHE_HOME": ".cache",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
}


def is_program(file: Path) -> bool:
    """Whether the system can run a file. A stray permission does not make settings a program."""
    with contextlib.suppress(OSError):
        if file.is_file() and os.access(file, os.X_OK):
            with file.open("rb") as opened:
                return opened.read(4).startswith((b"#!", b"\x7fELF"))
    return False


def _stamp(path: str) -> tuple[int, ...]:
    try:
        found = os.stat(path)  # noqa: PTH116 (each start of a sandbox makes many of these calls)
    except (OSError, ValueError):
        return ()
    return found.st_ino, found.st_ctime_ns, found.st_size


def _lineage(path: Path) -> set[str]:
    """A path and every folder above it."""
    parts = path.parts
    return {"/" + "/".join(parts[1:end]) for end in range(1, len(parts) + 1)}


@dataclass(slots=True)
class Survey:
    """Look at files only through its methods, which note them so that `is_current` can tell."""

    environ: Mapping[str, str]
    distrusted: frozenset[str]
    """Folders of which nothing is shown or read: the workspaces, and the bot's own."""
    home: Path = field(default_factory=lambda: real(Path.home()))
    shown: list[Path] = field(default_factory=list)
    covered: list[Path] = field(default_factory=list)
    files: dict[Path, str | None] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    registries: dict[str, list[Login]] = field(default_factory=dict)
    """The origin of each registry that the settings name, with the user's logins for it."""
    unusable: dict[str, str] = field(default_factory=dict)
    """By origin, why a login cannot be added outside."""
    authorities: list[Path] = field(default_factory=list)
    """The files of certificates that the settings name."""
    unverified: set[str] = field(default_factory=set)
    """The hosts whose certificates the settings say not to check."""
    mirrors: list[Mirror] = field(default_factory=list)
    visited: set[Path] = field(default_factory=set)
    """The programs and installations that have been dealt with."""
    shared: list[Path] = field(init=False)
    """The home, and the folders in which every program keeps its logins."""
    _visible: set[str] = field(init=False)
    _stamps: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.shared = [self.home, *(real(self.place(*folder)) for folder in _SHARED.items())]
        self._visible = {*SYSTEM} - _lineage(self.home)

    @property
    def is_current(self) -> bool:
        return all(_stamp(path) == stamp for path, stamp in self._stamps.items())

    @property
    def search_path(self) -> list[Path]:
        """The PATH, without the Windows folders that WSL adds, which are slow and useless here."""
        entries = dict.fromkeys(self.environ.get("PATH", "").split(os.pathsep))
        return [Path(it) for it in entries if it[:1] == "/" and not re.match(r"/mnt/[a-z]/", it)]

    def place(self, variable: str, usual: str | Path) -> Path:
        """The path that a variable names, or else the usual one, from the home."""
        return self.home / (self.environ.get(variable, "").removeprefix("~/") or usual)

    def way_to(self, path: Path) -> list[Path]:
        """Each link on the way to a path, then where it ends. Empty if any is distrusted."""
        way = trail(path) if self.watch(path) else []
        return [] if any(self.distrusted & _lineage(step) for step in way) else way

    def watch(self, path: Path) -> bool:
        """Note that the result depends on a path, and return whether it exists."""
        return bool(self._stamps.setdefault(str(path), _stamp(str(path))))

    def agrees(self, other: "Survey", path: Path) -> bool:
        """Whether a path that both have watched did not change between the two surveys."""
        return self._stamps.get(str(path)) == other._stamps[str(path)]

    def entries(self, folder: Path) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(folder)) if self.watch(folder) else []
        except OSError:
            return []

    def glob(self, folder: Path, patterns: Iterable[str]) -> list[Path]:
        found: list[Path] = []
        names = [entry.name for entry in self.entries(folder)]
        for pattern in patterns:
            first, _, rest = pattern.partition("/")
            for name in matching(names, first):
                found += self.glob(folder / name, [rest]) if rest else [folder / name]
        return found

    def read(self, path: Path, limit: int = MAX_SETTINGS) -> str:
        """A file of settings. One that cannot be read or trusted counts as empty."""
        with contextlib.suppress(OSError):
            if self.way_to(path) and path.is_file() and path.stat().st_size <= limit:
                return path.read_text("utf-8-sig", errors="replace")
        return ""

    def is_visible(self, path: Path) -> bool:
        return bool(self._visible & _lineage(path))

    def show(self, path: Path) -> None:
        way = [] if path in self.shown else self.way_to(path)
        is_too_wide = not way or any(is_within(it, way[-1:]) for it in self.shared)
        if not (is_too_wide or all(map(self.is_visible, way))):
            self.shown.append(path)
            self._visible.update(map(str, way))

    def cover(self, path: Path) -> None:
        if (way := self.way_to(path)) and not path.is_symlink():
            self.covered.append(way[-1])
