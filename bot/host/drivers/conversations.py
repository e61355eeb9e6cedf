"""Finds the latest conversations among an agent's files of JSON lines. Everything here blocks."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from bot.host.drivers import lines
from bot.host.drivers.base import Json
from bot.link.messages import Conversation

MAX_FOUND = 100
MAX_LINES = 50
MAX_TITLE = 200

Read = Callable[[Path, Iterator[Json]], tuple[str, str, str] | None]
"""Finds a conversation's id, folder and title in a file's first entries."""


def latest(files: Iterable[Path], read: Read) -> list[Conversation]:
    found = []
    for file in sorted(files, key=lambda file: -file.stat().st_mtime)[:MAX_FOUND]:
        with contextlib.suppress(OSError), file.open(errors="replace") as opened:
            if facts := read(file, lines.parse(islice(opened, MAX_LINES))):
                name, folder, title = facts
                at, top = file.stat().st_mtime, _repository_of(Path(folder))
                found.append(Conversation(name, folder, title[:MAX_TITLE], at, top))
    return found


def _repository_of(folder: Path) -> str:
    return next((str(top) for top in (folder, *folder.parents) if (top / ".git").exists()), "")
