"""The conversations that Codex keeps on disk."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from bot.host.drivers import lines, transfers
from bot.host.drivers.base import Json
from bot.host.drivers.codex import FOLDER
from bot.host.drivers.conversations import latest
from bot.host.system.trees import Tree
from bot.link.messages import Conversation

ID_LENGTH = 36
MAX_HEADER = 2**22


def conversations(home: Path, env: Mapping[str, str]) -> list[Conversation]:
    sessions = Path(env.get("CODEX_HOME") or home / ".codex", "sessions")
    return latest(sessions.rglob("rollout-*.jsonl"), _read)


def copy(transfer: transfers.Transfer) -> None:
    """Copy its files, and those of the threads that it was forked from, which hold its start."""
    old, new = transfer.trees(FOLDER, "sessions")
    rollouts, its, threads = [*old.files()], set[Path](), [transfer.conversation]
    for thread in threads:  # The list grows meanwhile.
        for name in rollouts:
            if name not in its and len(thread) == ID_LENGTH and f"-{thread}" in name.name:
                its.add(name)
                threads += _parents(old, name)
    transfers.copy(transfers.choose(old, its.__contains__), old, new)


def _parents(sessions: Tree, name: Path) -> list[str]:
    with sessions.reading(name) as file:
        match [*lines.parse([file.readline(MAX_HEADER)])]:
            case [{"payload": {"history_base": {"thread_id": str(parent)}}}]:
                return [parent]
    return []


def _read(file: Path, entries: Iterator[Json]) -> tuple[str, str, str] | None:
    payloads = (entry["payload"] for entry in entries if "payload" in entry)
    match next(payloads, None):
        # A subagent's source is an object.
        case {"id": str(name), "cwd": str(folder), "source": str()}:
            return name, folder, next(filter(None, map(_prompt, payloads)), "")
    return None


def _prompt(entry: object) -> str:
    match entry:
        case {"type": "user_message", "message": str(text)}:
            return text
        case {"item": {"type": "UserMessage", "content": list(parts)}}:
            return " ".join(filter(None, (part.get("text") for part in parts)))
    return ""
