"""The conversations that Codex keeps on disk."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from bot.host.drivers.base import Json
from bot.host.drivers.conversations import latest
from bot.link.messages import Conversation


def conversations(home: Path, env: Mapping[str, str]) -> list[Conversation]:
    sessions = Path(env.get("CODEX_HOME") or home / ".codex", "sessions")
    return latest(sessions.rglob("rollout-*.jsonl"), _read)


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
