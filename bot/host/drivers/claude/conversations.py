"""The conversations that Claude Code keeps on disk."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from bot.host.drivers import transfers
from bot.host.drivers.base import Json
from bot.host.drivers.claude import FOLDER
from bot.host.drivers.conversations import latest
from bot.link.messages import Conversation


def conversations(home: Path, env: Mapping[str, str]) -> list[Conversation]:
    projects = Path(env.get("CLAUDE_CONFIG_DIR", home / ".claude"), "projects")
    return latest(projects.glob("*/*.jsonl"), _read)


def copy(transfer: transfers.Transfer) -> None:
    """Copy its file, and the folder beside it that has long outputs and subagents' files."""
    old, new = transfer.trees(FOLDER, "projects")
    its = (f"{transfer.conversation}.jsonl",), (transfer.conversation,)
    transfers.copy(transfers.choose(old, lambda name: name.parts[1:2] in its), old, new)


def _read(file: Path, entries: Iterator[Json]) -> tuple[str, str, str] | None:
    for entry in entries:
        match entry:
            case {"type": "user", "cwd": str(folder), "message": {"content": content}}:
                texts = [content] if isinstance(content, str) else [b.get("text") for b in content]
                return file.stem, folder, " ".join(filter(None, texts))
    return None
