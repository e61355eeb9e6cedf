"""Reads the files of a repository that say how it is built."""

import json
import os
import re
import subprocess
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bot.link.environment import pick

MAX_SIZE = 2**20
MAX_BELOW = 200
GIT_DEADLINE = 10.0

_PLAIN_NAME = r"\w[\w.-]*"
_NO_PROJECT = (
    r"(?i)(doc|example|sample|demo|template|test|fixture|bench(mark)?)s?|vendor|third.?party"
)
_NO_PROJECT += "|node_modules|venv|build|dist|target"


@dataclass(frozen=True, slots=True)
class Folder:
    names: frozenset[str]
    """What is in it, and the paths of the files further down."""
    read: Callable[[str], bytes]

    def has(self, *names: str) -> bool:
        return not self.names.isdisjoint(names)

    def below(self, name: str) -> list[str]:
        """The paths of the files of this name in the folders further down."""
        return sorted(path for path in self.names if path.endswith(f"/{name}"))[:MAX_BELOW]

    def text(self, *names: str) -> str:
        found = (self.read(name) for name in names if name in self.names)
        return "\n".join(data.decode("utf-8-sig", errors="replace") for data in found)

    def table(self, name: str) -> dict[str, Any]:
        """The content of a JSON or TOML file. It is empty if the file is missing or broken."""
        parse = json.loads if name.endswith(".json") else tomllib.loads
        try:
            return table_at(parse(self.text(name)))
        except (ValueError, RecursionError):
            return {}

    def broken(self) -> list[str]:
        manifests = "package.json", "pyproject.toml", "Cargo.toml"
        return [n for n in manifests if self.text(n).strip("{} \r\n") and not self.table(n)]


def table_at(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = table_at(value).get(key)
    return value if isinstance(value, dict) else {}


def folders_of(top: Path, environ: Mapping[str, str]) -> dict[str, Folder]:
    """The top of a workspace, under the name "", and the folders in it that may be projects."""
    names = committed(top, environ) or _listed(top)
    below: dict[str, set[str]] = {"": set()}
    for path in names:
        first, _, rest = path.partition("/")
        below[""] |= {first, path}
        if rest and re.fullmatch(_PLAIN_NAME, first) and not re.fullmatch(_NO_PROJECT, first):
            below.setdefault(first, set()).update((rest.partition("/")[0], rest))
    return {
        name: Folder(frozenset(below[name]), _reader(top.resolve() / name))
        for name in sorted(below)
    }


def committed(top: Path, environ: Mapping[str, str]) -> list[str]:
    """The files that a new checkout has. A lock file that git ignores is not among them."""
    # With no protocol allowed, a partial clone cannot start a program to fetch what it lacks.
    env = {"PATH": os.defpath, **pick(environ, ("PATH", "HOME")), "GIT_ALLOW_PROTOCOL": ""}
    argv = "git", "-c", "core.fsmonitor=false", "ls-tree", "-r", "-z", "--name-only", "HEAD"
    with suppress(OSError, subprocess.SubprocessError):
        if (top / ".git").exists():
            done = subprocess.run(
                argv, cwd=top, env=env, capture_output=True, timeout=GIT_DEADLINE, check=True
            )
            return os.fsdecode(done.stdout).split("\0")
    return []


def _listed(top: Path) -> list[str]:
    return [str(path.relative_to(top)) for depth in ("*", "*/*") for path in top.glob(depth)]


def _reader(folder: Path) -> Callable[[str], bytes]:
    def read(name: str) -> bytes:
        path = folder / name
        with suppress(OSError):
            if path.is_file() and path.resolve() == path:
                with path.open("rb") as file:
                    return file.read(MAX_SIZE)
        return b""

    return read
