"""The user's repositories inside a folder, told apart from those that confined agents made."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

MAX_DEPTH = 4
MAX_FOLDERS = 2000

_MADE_INSIDE = "made-in-sandbox"
_SKIPPED = ".git", ".venv", "node_modules"


def template(state_dir: Path) -> Path:
    """Git's template for a sandbox. It marks each repository that is made or cloned there."""
    folder = state_dir / "git-template"
    if not (folder / _MADE_INSIDE).exists():
        for name in ("hooks", "info"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / _MADE_INSIDE).touch()
    return folder


def find(top: Path) -> Iterator[str]:
    """The path from `top` of each unmarked `.git` below it, nearest first. It follows no link."""
    ahead = deque([Path()])
    for _ in range(MAX_FOLDERS):
        if not ahead:
            return
        inside = ahead.popleft()
        repository = top / inside / ".git"
        is_there = inside.parts and os.path.lexists(repository)
        if is_there and not os.path.lexists(repository / _MADE_INSIDE):
            yield str(inside / ".git")
        if len(inside.parts) < MAX_DEPTH and len(ahead) < MAX_FOLDERS:
            ahead += (inside / name for name in _folders_in(top / inside))


def _folders_in(folder: Path) -> list[str]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        names = (entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
        # The paths are stored a line each.
        return sorted(name for name in names if name not in _SKIPPED and name.isprintable())
    return []
