"""Finds the repositories inside a folder, and says which could run a program. It all blocks."""

import contextlib
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from bot.host.system.symlinks import real

MAX_DEPTH = 4
MAX_FOLDERS = 2000
MAX_FILE = 2**16

_MADE_INSIDE = "made-in-sandbox"
_SKIPPED = ".git", ".venv", "node_modules"
_MORE_SETTINGS = "commondir", "config.worktree", "modules"
_PLAIN_LINE = re.compile(
    r"""\[(core|extensions|user|remote|branch)(\ "[^"\\]*")?\]
    | (repositoryformatversion|objectformat|filemode|bare|logallrefupdates|ignorecase|symlinks
        |precomposeunicode|fetch|merge|name|email)\ =\ .*
    | remote\ =\ [\w-]+ | url\ =\ (https?://|ssh://|\w+@[\w.-]+:).*""",
    re.VERBOSE,
)
"""What `git init` and `git clone` write. A remote on this machine would have hooks of its own."""


def template(state_dir: Path) -> Path:
    """Git's template for a sandbox. It marks each repository that is made or cloned there."""
    folder = state_dir / "git-template"
    if not (folder / _MADE_INSIDE).exists():
        for name in ("hooks", "info"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / _MADE_INSIDE).touch()
    return folder


def is_made_inside(repository: Path) -> bool:
    """Whether a repository has the template's mark. An agent can add or remove that."""
    return os.path.lexists(repository / _MADE_INSIDE)


def find(top: Path) -> Iterator[str]:
    """Each `.git` and bare repository below `top`, nearest first. It follows no link."""
    ahead = deque([Path()])
    for _ in range(MAX_FOLDERS):
        if not ahead:
            return
        inside = ahead.popleft()
        entries = _entries(top / inside)
        if inside.parts and ".git" in entries:
            yield str(inside / ".git")
        if inside.parts and "HEAD" in entries and entries.keys() & {"objects", "commondir"}:
            yield str(inside)
        elif len(inside.parts) < MAX_DEPTH and len(ahead) < MAX_FOLDERS:
            folders = (name for name, is_folder in entries.items() if is_folder)
            # The paths are stored a line each.
            ahead += (inside / n for n in sorted(folders) if n not in _SKIPPED and n.isprintable())


def git_dir(path: Path) -> Path:
    """The real folder of a repository, whose `.git` may be a link, or a file that names it."""
    pointer = _text(path) or ""
    is_pointer = pointer.startswith("gitdir: ") and "\0" not in pointer
    return real(path.parent / pointer[8:].rstrip("\r\n") if is_pointer else path)


def can_run_programs(repository: Path) -> bool:
    """Whether a repository has a hook, or any setting that a new one would not have."""
    hooks, config = repository / "hooks", _text(repository / "config")
    if config is None or any(os.path.lexists(repository / name) for name in _MORE_SETTINGS):
        return True
    if os.path.lexists(hooks) and not os.access(hooks, os.R_OK):
        return True
    lines = filter(None, (line.strip(" \t") for line in config.split("\n")))
    has_hooks = any(not name.endswith(".sample") for name in _entries(hooks))
    return has_hooks or not all(map(_PLAIN_LINE.fullmatch, lines))


def _entries(folder: Path) -> dict[str, bool]:
    """Whether each name in a folder is that of a folder."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    return {}


def _text(path: Path) -> str | None:
    """The whole of a small, regular file."""
    with contextlib.suppress(OSError), open(path, "rb", opener=_open_at_once) as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            data = file.read(MAX_FILE)
            return os.fsdecode(data) if len(data) < MAX_FILE else None
    return None


def _open_at_once(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)  # It may be a pipe.
