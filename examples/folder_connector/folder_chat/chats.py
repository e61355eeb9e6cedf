"""The platform itself: one file for each chat, to which lines are only ever added."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, Field, FiniteFloat

from bot.connector import Gone

BOT = "bot"
PERSON = r"user:[\w.-]+"
"""A person's id. It is also the id of their direct chat with the bot."""
_CHAT = re.compile(rf"{PERSON}|[\w.-]+")


class Line(BaseModel):
    sender: str = Field(pattern=f"^({BOT}|{PERSON})$")
    at: FiniteFloat
    text: str = ""
    id: str = ""
    thread: str | None = None
    files: list[str] = []
    buttons: dict[str, str] = {}
    click: tuple[str, str] | None = None


@dataclass
class Page:
    end: int
    """The offset at which the next reading starts."""
    lines: list[Line] = field(default_factory=list)
    unreadable: int = 0


@dataclass(frozen=True)
class Chats:
    """Every method blocks, so call it in a thread."""

    folder: Path

    def sizes(self) -> dict[str, int]:
        """Return the size of each chat's file."""
        files = (file for file in self.folder.iterdir() if file.suffix == ".jsonl")
        return {file.stem: file.stat().st_size for file in files if _CHAT.fullmatch(file.stem)}

    def read(self, chat: str, start: int = 0) -> Page:
        page = Page(start)
        if not (path := self._path(chat)).exists():
            return page
        with path.open("rb") as file:
            file.seek(start)
            for data in file:
                if not data.endswith(b"\n"):  # It is still being written.
                    break
                try:
                    line = Line.model_validate_json(data.decode("utf-8-sig"))
                    line.id = line.id or f"{line.at:.0f}-{page.end}"
                    page.lines.append(line)
                except ValueError:
                    page.unreadable += bool(data.strip())
                page.end += len(data)
        return page

    def append(self, chat: str, line: Line) -> None:
        with self._path(chat).open("ab") as file:
            file.write(line.model_dump_json(exclude_defaults=True).encode() + b"\n")

    def read_file(self, name: str, start: int) -> bytes:
        """Return the next piece of an attached file, which is empty at the file's end."""
        with self._file(name).open("rb") as file:
            file.seek(start)
            return file.read(2**16)

    def write_file(self, name: str, content: bytes) -> None:
        (self.folder / "files").mkdir(exist_ok=True)
        (path := self._file(name)).parent.mkdir(exist_ok=True)
        path.write_bytes(content)

    def _path(self, chat: str) -> Path:
        if not _CHAT.fullmatch(chat):
            raise Gone(f"No chat can be named {chat!r}.")
        return self.folder / f"{chat}.jsonl"

    def _file(self, name: str) -> Path:
        root = self.folder.resolve() / "files"
        if not (path := (root / name).resolve()).is_relative_to(root):
            raise Gone(f"{name} is not in {root}.")
        return path
