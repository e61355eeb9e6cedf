"""Which of the host's files a program needs, wherever it is installed. Everything here blocks."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.host.system.symlinks import is_within, trail
from bot.link.messages import Failed

MAX_INTERPRETERS = 4
_BESIDE_A_BINARY = "bin", "lib", "lib64", "libexec"


def needs(argv: Sequence[str], *, cwd: Path, search: str, writable: Sequence[Path]) -> list[Path]:
    """The program, a script that it is given first, their interpreters and their packages."""
    program = cwd / argv[0] if "/" in argv[0] else _look_up(argv[0], search)
    if not program or not os.access(program, os.F_OK):
        raise Failed("agent_missing", argv[0])
    if not os.access(program, os.X_OK):
        raise Failed("cannot_start", argv[0], "Permission denied")
    scripts = [path for path in map(Path, argv[1:2]) if path.is_absolute() and path.is_file()]
    files, found = [program, *scripts], []
    for _ in range(MAX_INTERPRETERS):
        interpreters: list[Path] = []
        for file in files:
            if way := trail(file, distrusted=writable):
                names = interpreters_of(way[-1])
                found += [file, *_packages(way, is_script=bool(names) or file in scripts)]
                if is_within(way[-1], writable):  # The agent must not choose what is mounted.
                    names = [name for name in names if "/" not in name]
                interpreters += filter(None, (_look_up(name, search) for name in names))
        files = interpreters
    return found


def _look_up(name: str, search: str) -> Path | None:
    found = shutil.which(name, path=search)
    return Path(found) if found and Path(found).is_absolute() else None


def interpreters_of(file: Path) -> list[str]:
    """What its `#!` line runs: one program, or `env` and the one that it looks for."""
    if not (file.is_file() and os.access(file, os.R_OK)):
        return []
    with file.open("rb") as opened:
        line = os.fsdecode(opened.readline(256).partition(b"\0")[0])
    words = line[2:].split() if line.startswith("#!") else []
    names = [word for word in words if not word.startswith("-") and "=" not in word]
    return names[:2] if names and Path(names[0]).name == "env" else names[:1]


def _packages(way: Sequence[Path], *, is_script: bool) -> Iterator[Path]:
    for path in way:
        yield from [parent for parent in path.parents if parent.name == "node_modules"][-1:]
        if path.parent.name == "bin" and (path.parents[1] / "pyvenv.cfg").exists():
            yield path.parents[1]
    if not is_script and way[-1].parent.name == "bin":
        # Not the whole prefix: that of ~/.local/bin holds other programs' logins.
        yield from (way[-1].parents[1] / name for name in _BESIDE_A_BINARY)
