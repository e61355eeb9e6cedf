"""Where a removed checkout's untracked files wait out the retention time. All of it blocks."""

import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from bot.host.system.symlinks import opened_folder
from bot.link.messages import KeptFiles

MAX_NAMED = 3


def move(checkout: Path, names: Iterable[str], to: Path) -> None:
    """Move files out of a checkout. If cut short, each is whole in one of the two places."""
    for name in map(Path, names):
        to.mkdir(parents=True, exist_ok=True)
        with (
            opened_folder(checkout, name.parent) as old,
            opened_folder(to, name.parent, create=True),
        ):
            if not (mode := os.fstat(old).st_mode) & stat.S_IWUSR:
                os.fchmod(old, mode | stat.S_IWUSR)
            (to / name).unlink(missing_ok=True)
            shutil.move(checkout / name, to / name)


def describe(folder: Path) -> KeptFiles | None:
    found = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    if not (names := sorted(bytes(path.relative_to(folder)) for path in found)):
        return None
    first = tuple(name.decode(errors="replace") for name in names[:MAX_NAMED])
    return KeptFiles(str(folder), len(names), first)
