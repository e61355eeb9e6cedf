"""What a sandboxed program sees of the file system, as bubblewrap's options. It all blocks."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from bot.host.system.mirrors import Mirror
from bot.host.system.symlinks import is_within, real, trail

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix/store"),
    "/etc/resolv.conf",  # Often a link into /run.
)


class Layer(Enum):
    """What is put at a path. Of two that want the same one, the earlier here has it."""

    CHECKOUT = auto()
    HOME = auto()
    COVER = auto()
    READ = auto()
    WRITE = auto()
    OWN = auto()
    """A folder of the session's own, in the place of its user's."""
    FILE = auto()
    OVERLAY = auto()
    """A text that is shown in the place of one of the user's files."""
    EMPTY = auto()
    NEEDED = auto()
    """Read-only, unless it can be seen already."""
    LINK = auto()
    PIN = auto()
    """A folder of the session's home, which is a mount point so that it cannot be replaced."""


_WRITES_HOST = Layer.CHECKOUT, Layer.WRITE
_SHOWS_HOST = *_WRITES_HOST, Layer.READ, Layer.NEEDED
_SHOWS_SESSION = Layer.HOME, Layer.OWN, Layer.PIN
_FROM_TEXT = {Layer.FILE: "--file", Layer.OVERLAY: "--ro-bind-data"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Furniture:
    """What a program gets in the place of its user's files. A declared mount outranks most."""

    own: Sequence[Path] = ()
    """Folders that it can write to, and that are kept with its home."""
    shown: Sequence[Path] = ()
    """The user's files and folders that it can read."""
    covered: Sequence[Path] = ()
    """The real paths of the credentials inside those."""
    overlays: Mapping[Path, str] = field(default_factory=dict, repr=False)
    """The text that it reads in the place of a file inside those, by the file's real path."""
    links: Mapping[Path, Path] = field(default_factory=dict)
    files: Mapping[Path, str | None] = field(default_factory=dict, repr=False)
    """The text that each file in its home or its own folders starts with. None removes it."""
    variables: Mapping[str, str] = field(default_factory=dict)
    mirrors: Sequence[Mirror] = ()
    """The package registries that those name, which it must be able to reach."""
    is_pinned: bool = False
    """Others will start in its home while it runs, so it must not replace what leads to a mount."""
    is_in_use: bool = False
    """Such a program is running in the home, and has the `files` already."""

    @contextlib.contextmanager
    def opened(self) -> Iterator[dict[Path, int]]:
        """A descriptor for each file, from which bubblewrap copies its text."""
        with contextlib.ExitStack() as stack:
            descriptors = {}
            for path, text in {**self.files, **self.overlays}.items():
                if text is not None:
                    file = stack.enter_context(tempfile.TemporaryFile(buffering=0))
                    os.pwrite(file.fileno(), text.encode(errors="replace"), 0)
                    descriptors[path] = file.fileno()
            yield descriptors


class Mounts:
    """A sandbox's mounts. Paths stay; a link is made again, and only its target is mounted."""

    def __init__(
        self, folder: Path, declared: Sequence[str], *, hidden: Sequence[Path], ours: Sequence[Path]
    ) -> None:
        """A mount may name something inside a hidden folder, but nothing inside one of ours."""
        self._layers = {Path("/tmp"): Layer.EMPTY}
        self._links: dict[Path, Path] = {}
        self._is_in_use = self._is_pinned = False
        self._ours = ours
        self.writable = writable(folder, declared)
        self._distrusted = distrusted(folder, declared, hidden)
        self._add(Layer.CHECKOUT, trail(folder))
        self._add(Layer.HOME, trail(Path.home()) or [Path.home()])
        for path in (*hidden, *ours):
            self._add(Layer.COVER, [path])
        for mount in declared:
            way = trail(_expand(mount), distrusted=self._distrusted)
            if way and not is_within(way[-1], ours):
                self._add(Layer.WRITE if mount.endswith(":rw") else Layer.READ, way)
        self.need(map(Path, SYSTEM))

    def need(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._add(Layer.NEEDED, trail(path, distrusted=self.writable))

    def cover(self, files: Iterable[Path]) -> None:
        """Hide these files, except those that a mount names itself."""
        for path in files:
            self._layers.setdefault(path, Layer.COVER)

    def furnish(self, furniture: Furniture) -> None:
        home = real(Path.home())
        for folder in furniture.own:
            self._own(folder)
        for path in furniture.shown:
            way = trail(path, distrusted=self._distrusted)
            if way and not is_within(way[-1], self._ours) and not home.is_relative_to(way[-1]):
                self._add(Layer.NEEDED, way)
        declared = [path for path, it in self._layers.items() if it in (Layer.READ, *_WRITES_HOST)]
        for path in furniture.covered:
            if not is_within(path, declared):
                self._put(Layer.COVER, path)
        self._links = {**furniture.links}
        for path in self._links:
            self._put(Layer.LINK, path)
        for path in furniture.files:
            self._put(Layer.FILE, path)
        for path in furniture.overlays:
            self._put(Layer.OVERLAY, path)
        self._is_in_use, self._is_pinned = furniture.is_in_use, furniture.is_pinned
        if furniture.is_pinned:
            self._pin(parent for path in [*self._layers] for parent in path.parents)

    def options(self, home: Path | None, descriptors: Mapping[Path, int]) -> list[str]:
        """Bubblewrap's options. `home` is shown as the home, and nothing may be running in it."""
        placed: dict[Path, Layer] = {}
        has_guards = self._is_pinned or self._is_in_use
        for path, layer in sorted(self._layers.items()):
            base = next((parent for parent in path.parents if parent in placed), Path("/"))
            under = placed.get(base)
            if not _has_effect(layer, path, under) or (layer is Layer.FILE and self._is_in_use):
                continue
            if under in _WRITES_HOST:
                # A mount point cannot be renamed, which would leave a hidden path uncovered.
                between = (parent for parent in path.parents if base in parent.parents)
                placed |= dict.fromkeys(between, Layer.WRITE)
                has_guards |= layer not in _WRITES_HOST
            elif home and layer in (Layer.OWN, Layer.PIN):
                _clear_way(home, kept_at(path), stat.S_IFDIR)
                (home / kept_at(path)).mkdir(parents=True, exist_ok=True)
            elif home and under in _SHOWS_SESSION:
                _clear_way(home, kept_at(base) / path.relative_to(base), _mount_point(layer, path))
            placed[path] = layer
        layers = sorted(placed.items())
        # In namespaces of its own, a program could drop a mount and then rename what it guards.
        options = ["--disable-userns"] if has_guards else []
        for path, layer in layers:
            if layer is Layer.LINK:
                options += "--symlink", str(self._links.get(path) or path.readlink()), str(path)
            elif layer not in _FROM_TEXT:
                options += _options(layer, path, home)
            elif path in descriptors:
                options += (
                    *_permissions(layer, path),
                    _FROM_TEXT[layer],
                    str(descriptors[path]),
                    str(path),
                )
        sealed = [path for path, layer in layers if layer is Layer.COVER and _is_folder(path)]
        options += "--proc", "/proc", "--dev", "/dev"
        return options + [word for path in (*sealed, "/") for word in ("--remount-ro", str(path))]

    def _own(self, folder: Path) -> None:
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        for link in trail(existing, distrusted=self._distrusted)[:-1]:
            self._put(Layer.LINK, link)
        if self._layers.get(real(folder)) is Layer.READ:  # No agent works in a read-only one.
            del self._layers[real(folder)]
        self._put(Layer.OWN, real(folder))
        kept = real(Path.home()) / kept_at(real(folder))
        self._pin((kept, *kept.parents))

    def _pin(self, folders: Iterable[Path]) -> None:
        home = real(Path.home())
        for folder in folders:
            if home in folder.parents:
                self._put(Layer.PIN, folder)

    def _add(self, layer: Layer, way: Sequence[Path]) -> None:
        for path in way:
            self._put(layer if path == way[-1] else Layer.LINK, path)

    def _put(self, layer: Layer, path: Path) -> None:
        self._layers[path] = min(layer, self._layers.get(path, layer), key=lambda kind: kind.value)


def writable(folder: Path, declared: Sequence[str]) -> list[Path]:
    """The host's paths that a program can change, if it works in this folder with these mounts."""
    return [real(folder), *named([mount for mount in declared if mount.endswith(":rw")])]


def named(declared: Sequence[str]) -> list[Path]:
    """The host's paths that these mounts show."""
    return [real(_expand(mount)) for mount in declared]


def distrusted(folder: Path, declared: Sequence[str], hidden: Sequence[Path]) -> list[Path]:
    """Where an agent may have made links: in any workspace, though not in the home."""
    others = [path for path in hidden if not real(Path.home()).is_relative_to(path)]
    return [*writable(folder, declared), *others]


def kept_at(folder: Path) -> Path:
    """Where a session's own folder is kept in its home, given its real path in the sandbox."""
    home = real(Path.home())
    if folder.is_relative_to(home):
        return folder.relative_to(home)
    return Path(".at" + str(folder).replace("/", "-"))


def _expand(mount: str) -> Path:
    path = Path(mount.removesuffix(":rw"))
    return Path.home() / (path.relative_to("~") if path.is_relative_to("~") else path)


def _has_effect(layer: Layer, path: Path, under: Layer | None) -> bool:
    if layer is Layer.COVER:
        # Where the agent could make a missing one, such as our .env, its place is taken.
        is_open = under in _WRITES_HOST and os.path.lexists(path.parent)
        return is_open or (under in _SHOWS_HOST and os.path.lexists(path))
    if layer in (Layer.FILE, Layer.PIN):
        return under in _SHOWS_SESSION
    if layer in (Layer.OWN, Layer.OVERLAY):
        return under not in _WRITES_HOST
    return layer not in (Layer.NEEDED, Layer.LINK) or under not in _SHOWS_HOST


def _is_folder(path: Path) -> bool:
    return path.is_dir() if path.exists() else not path.name.startswith(".")


def _options(layer: Layer, path: Path, home: Path | None) -> Iterator[str]:
    match layer:
        case Layer.CHECKOUT | Layer.WRITE:
            yield from ("--bind", str(path))
        case Layer.READ | Layer.NEEDED:
            yield from ("--ro-bind", str(path))
        case Layer.HOME | Layer.OWN | Layer.PIN if home:
            yield from ("--bind", str(home / kept_at(path)))
        case Layer.PIN:
            yield "--dir"
        case Layer.COVER if not _is_folder(path):
            yield from ("--ro-bind", os.devnull)
        case _:
            yield "--tmpfs"
    yield str(path)


def _permissions(layer: Layer, path: Path) -> tuple[str, ...]:
    """A text that lies over a script must run as the script would."""
    return ("--perms", "0700") if layer is Layer.OVERLAY and os.access(path, os.X_OK) else ()


def _mount_point(layer: Layer, path: Path) -> int | None:
    """The type of file that a layer is mounted on, or None if bubblewrap makes a new one."""
    if layer in (Layer.LINK, Layer.FILE):
        return None
    return stat.S_IFDIR if _is_folder(path) else stat.S_IFREG


def _clear_way(home: Path, inside: Path, mount_point: int | None) -> None:
    """Remove what is in a mount's way, above all links, which bubblewrap would follow."""
    for step in (*reversed(inside.parents[:-1]), inside):
        if not os.path.lexists(path := home / step):
            return
        kind = stat.S_IFMT(path.lstat().st_mode)
        if kind != (mount_point if step == inside else stat.S_IFDIR):
            shutil.rmtree(path) if kind == stat.S_IFDIR else path.unlink()
