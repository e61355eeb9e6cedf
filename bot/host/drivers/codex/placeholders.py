"""While a command runs, Codex's sandbox stands an empty folder in for each that it guards.

A Codex that is ended meanwhile leaves them in the workspace.
"""

import contextlib
from pathlib import Path

_GUARDED = (".git", ".codex", ".agents", ".aws")


def expected(workspace: Path) -> list[Path]:
    return [workspace / name for name in _GUARDED if not (workspace / name).exists()]


def remove(folders: list[Path]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):  # One that holds anything stays.
            folder.rmdir()
