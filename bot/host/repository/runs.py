"""Keeps a workflow's command from running twice, however often a host is asked for it."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from bot.base import disk
from bot.base.codec import decode, encode
from bot.link.messages import Failed
from bot.link.repository import Checked


class _Entry(Struct, frozen=True):
    request: str
    answer: Checked | None


@dataclass(frozen=True, slots=True)
class RunRecord:
    """A session's latest command, which is on disk before it starts. The methods block."""

    file: Path
    request: str

    def recall(self) -> Checked | None:
        """How it ended, or None if it has not begun. Raises `Failed` if it was cut off."""
        entry = decode(self.file.read_bytes(), _Entry) if self.file.exists() else None
        if not entry or entry.request != self.request:
            return None
        if not entry.answer:
            raise Failed("command_interrupted")
        return entry.answer

    def note(self, answer: Checked | None) -> None:
        self.file.parent.mkdir(exist_ok=True)
        draft = self.file.with_suffix(".new")
        draft.write_bytes(encode(_Entry(self.request, answer)))
        disk.sync(draft)
        draft.replace(self.file)
        disk.sync(self.file.parent)
