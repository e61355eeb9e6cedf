"""What a sandboxed program sees of the file system, as bubblewrap's options. It all blocks."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from pathlib import Path

from bot.host.system.symlinks import is_within, real, trail

_SYSTEM = (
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
    EMPTY = auto()
    NEEDED = auto()
    """Read-only, unless it can be seen already."""
    LINK = auto()


_WRITES_HOST = Layer.CHECKOUT, Layer.WRITE
_SHOWS_HOST = *_WRITES_HOST, Layer.READ, Layer.NEEDED


class Mounts:
    """A sandbox's mounts. Paths stay; a link is made again, and only its target is mounted."""

    def __init__(
        self, folder: Path, declared: Sequence[str], *, hidden: Sequence[Path], ours: Sequence[Path]
    ) -> None:
        """A mount may name something inside a hidden folder, but nothing inside one of ours."""
        self._layers = {Path("/tmp"): Layer.EMPTY}
        self.writable = [real(folder)]
        self.writable += (real(_expand(mount)) for mount in declared if mount.endswith(":rw"))
        self._add(Layer.CHECKOUT, trail(folder))
        self._add(Layer.HOME, trail(Path.home()) or [Path.home()])
        for path in (*hidden, *ours):
            self._add(Layer.COVER, [path])
        # Another session's agent may have made the links in a workspace, though not in the home.
        others = [path for path in hidden if not real(Path.home()).is_relative_to(path)]
        for mount in declared:
            way = trail(_expand(mount), distrusted=[*self.writable, *others])
            if way and not is_within(way[-1], ours):
                self._add(Layer.WRITE if mount.endswith(":rw") else Layer.READ, way)
        self.need(map(Path, _SYSTEM))

    def need(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._add(Layer.NEEDED, trail(path, distrusted=self.writable))

    def options(self, home: Path | None) -> list[str]:
        """Bubblewrap's options. `home` is shown as the home, and nothing may be running in it."""
        placed: dict[Path, Layer] = {}
        for path, layer in sorted(self._layers.items()):
            base = next((parent for parent in path.parents if parent in placed), Path("/"))
            under = placed.get(base)
            if not _has_effect(layer, path, under):
                continue
            if under in _WRITES_HOST:
                # A mount point cannot be renamed, which would leave a hidden path uncovered.
                between = (parent for parent in path.parents if base in parent.parents)
                placed |= dict.fromkeys(between, Layer.WRITE)
            elif under is Layer.HOME and home:
                _clear_way(home, path.relative_to(base), layer)
            placed[path] = layer
        layers = sorted(placed.items())
        options = [word for path, layer in layers for word in _options(layer, path, home)]
        sealed = [path for path, layer in layers if layer is Layer.COVER and _is_folder(path)]
        options += "--proc", "/proc", "--dev", "/dev"
        return options + [word for path in (*sealed, "/") for word in ("--remount-ro", str(path))]

    def _add(self, layer: Layer, way: Sequence[Path]) -> None:
        for path in way:
            wanted = layer if path == way[-1] else Layer.LINK
            present = self._layers.get(path, wanted)
            self._layers[path] = min(wanted, present, key=lambda kind: kind.value)


def _expand(mount: str) -> Path:
    path = Path(mount.removesuffix(":rw"))
    return Path.home() / (path.relative_to("~") if path.is_relative_to("~") else path)


def _has_effect(layer: Layer, path: Path, under: Layer | None) -> bool:
    if layer is Layer.COVER:
        # Where the agent could make a missing one, such as our .env, its place is taken.
        is_open = under in _WRITES_HOST and os.path.lexists(path.parent)
        return is_open or (under in _SHOWS_HOST and os.path.lexists(path))
    return layer not in (Layer.NEEDED, Layer.LINK) or under not in _SHOWS_HOST


def _is_folder(path: Path) -> bool:
    return path.is_dir() if path.exists() else not path.name.startswith(".")


def _options(layer: Layer, path: Path, home: Path | None) -> Iterator[str]:
    match layer:
        case Layer.CHECKOUT | Layer.WRITE:
            yield from ("--bind", str(path))
        case Layer.READ | Layer.NEEDED:
            yield from ("--ro-bind", str(path))
        case Layer.HOME if home:
            yield from ("--bind", str(home))
        case Layer.LINK:
            yield from ("--symlink", str(path.readlink()))
        case Layer.COVER if not _is_folder(path):
            yield from ("--ro-bind", os.devnull)
        case _:
            yield "--tmpfs"
    yield str(path)


def _clear_way(home: Path, inside: Path, layer: Layer) -> None:
    """Remove links on the way to a mount point, as bubblewrap would follow them to the host."""
    for step in (*reversed(inside.parents[:-1]), inside):
        if not os.path.lexists(path := home / step):
            return
        mode = path.lstat().st_mode
        is_mount_point = step == inside and layer is not Layer.LINK and stat.S_ISREG(mode)
        if not (stat.S_ISDIR(mode) or is_mount_point):
            path.unlink()
