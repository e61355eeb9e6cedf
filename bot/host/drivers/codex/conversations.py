"""The conversations that Codex keeps on disk."""

import os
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
    """Copy its files. A fork has its start in its parent's file, so that part of it comes too."""
    old, new = transfer.trees(FOLDER, "sessions")
    rollouts, ends = [*old.files()], dict[Path, int]()
    threads = [(transfer.conversation, transfers.MAX_SIZE)]
    for thread, end in threads:  # The list grows meanwhile.
        its = [name for name in rollouts if len(thread) == ID_LENGTH and thread in name.name]
        for name in (name for name in its if name not in ends):
            ends[name] = end if len(its) == 1 else transfers.MAX_SIZE
            threads += _parents(old, name)
    for name in transfers.choose(old, ends.__contains__) if old.path != new.path else ():
        with old.reading(name) as file:
            new.write(name, file.read(min(ends[name], os.fstat(file.fileno()).st_size)))


def _parents(sessions: Tree, name: Path) -> list[tuple[str, int]]:
    """The thread that a file goes on from, and how many bytes of that thread's file it takes."""
    with sessions.reading(name) as file:
        match [*lines.parse([file.readline(MAX_HEADER)])]:
            case [{"payload": {"history_base": {"thread_id": str(parent)} as base}}]:
                end = base.get("end_byte_offset")
                return [(parent, end if isinstance(end, int) and end > 0 else transfers.MAX_SIZE)]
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
