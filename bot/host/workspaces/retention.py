"""Deletes old uploads, kept files and the homes of sandboxed sessions. Everything here blocks."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from bot.host.system.symlinks import opened_folder
from bot.link.messages import UPLOADS, Sweep
from bot.link.paths import HostPaths

UNUSED_UPLOADS_AFTER = 7 * 86400
RUNS_AFTER = 90 * 86400


def sweep(paths: HostPaths, ages: Sweep) -> list[str]:
    """Delete what is old. Returns the sessions with old homes, as only the gateway can end one."""
    drop_unused_uploads(paths)
    for record in _older(paths.delivered, ages.uploads_after):
        checkout = Path(os.fsdecode(record.read_bytes()))
        with contextlib.suppress(OSError), opened_folder(checkout, Path(UPLOADS)) as folder:
            shutil.rmtree(record.stem, dir_fd=folder)  # Nothing that a link there leads to.
        record.unlink()
    for record in _older(paths.runs, RUNS_AFTER):
        record.unlink()
    for kept in _older(paths.kept, ages.kept_files_after) if ages.kept_files_after else ():
        shutil.rmtree(kept, ignore_errors=True)
    return [home.name for home in _older(paths.homes, ages.homes_after)]


def drop_unused_uploads(paths: HostPaths) -> None:
    """Delete the files of turns that never started."""
    for folder in _older(paths.incoming, UNUSED_UPLOADS_AFTER):
        shutil.rmtree(folder, ignore_errors=True)


def remove_home(paths: HostPaths, session: str) -> None:
    """Delete the home of a session whose agent has ended."""
    for home in (found for found in paths.homes.glob("*") if found.name == session):
        home.chmod(0o700)  # Package caches make their folders read-only.
        for top, folders, _ in os.walk(home):
            for folder in (Path(top, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(home)


def _older(folder: Path, seconds: float) -> list[Path]:
    return [path for path in folder.glob("*") if time.time() - path.lstat().st_mtime > seconds]
