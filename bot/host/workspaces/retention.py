"""The home folders of sandboxed sessions. Everything here blocks."""

import os
import shutil
import time
from pathlib import Path


def older_than(homes: Path, seconds: float) -> list[str]:
    """By session. Only the gateway knows which of them are over."""
    return [each.name for each in homes.glob("*") if time.time() - each.lstat().st_mtime > seconds]


def remove(homes: Path, session: str) -> None:
    """Its agent must have ended. Package caches make their folders read-only."""
    for home in (each for each in homes.glob("*") if each.name == session):
        home.chmod(0o700)
        for top, folders, _ in os.walk(home):
            for folder in (Path(top, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(home)
