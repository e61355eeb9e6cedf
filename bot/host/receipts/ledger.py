"""The turns that have worked in a session's own checkout, in a file beside it."""

from contextlib import suppress
from pathlib import Path

import msgspec

from bot.base.codec import encode
from bot.link import messages as link
from bot.link.receipts import CommitAuthor


class Entry(msgspec.Struct, frozen=True):
    turn: str
    agent: str
    author: CommitAuthor | None


def add(checkout: Path, start: link.Start) -> None:
    with _file(checkout).open("ab") as file:
        file.write(b"\n" + encode(Entry(start.turn, start.agent.name, start.author)))


def read(checkout: Path) -> list[Entry]:
    """Oldest first. A line that a crash has cut short is left out."""
    entries = []
    with suppress(FileNotFoundError):
        for line in _file(checkout).read_bytes().splitlines():
            with suppress(msgspec.DecodeError):
                entries.append(msgspec.json.decode(line, type=Entry))
    return list(dict.fromkeys(entries))


def _file(checkout: Path) -> Path:
    return checkout.with_name(f"{checkout.name}.turns")
