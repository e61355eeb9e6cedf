"""A host that exits for want of a gateway hands its boot id on to the next.

A gateway may have claimed a turn for it, and died before it could send it. Under a new id that
turn would count as interrupted. Under the same one it is sent again, and runs.
"""

import contextlib
import secrets
from collections.abc import Iterable
from pathlib import Path

from bot.base import disk


def save(file: Path, boot: str, ended: Iterable[str]) -> None:
    """Leave the boot id for the next host, if the disk allows. Every turn must have ended."""
    draft = file.with_suffix(".tmp")
    with contextlib.suppress(OSError):
        draft.write_text(" ".join((boot, *ended, "end")))
        draft.replace(file)


def restore(file: Path) -> tuple[str, list[str]]:
    """Take the saved boot id and the turns that ended under it, so that no later host can."""
    with contextlib.suppress(OSError, ValueError):
        boot, *ended, last = file.read_text().split()
        file.unlink()
        disk.sync(file.parent)
        if last == "end":  # A power cut may have left only a part.
            return boot, ended
    return secrets.token_hex(8), []
