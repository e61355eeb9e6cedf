"""What Codex does in a turn, in words for the person who reads the card."""

import re
import shlex

from bot.host.drivers.base import Json, Site

# A shell from anywhere else may be no mere wrapper.
_SYSTEM_SHELL = re.compile(r"(/usr|/usr/local|/opt/homebrew)?/bin/(ba|z|da)?sh")


def step_title(item: Json, site: Site) -> str | None:
    """The title of an item's step, or None for an item that is no tool call."""
    match item:
        case {"type": "commandExecution"}:
            return f"Shell {command(item, site)}"
        case {"type": "fileChange"}:
            return "Edit " + ", ".join(site.shown(path) for path in paths(item))
        case {"type": "mcpToolCall", "server": str(server), "tool": str(tool)}:
            return f"mcp__{server}__{tool}"
        case {"type": "webSearch"}:
            return f"Search {item.get('query', '')}".strip()
        case {"type": "imageView", "path": str(path)}:
            return f"View {site.shown(path)}"
        case {"type": "collabAgentToolCall", "tool": "spawnAgent"}:
            return None  # The subagent is a step itself.
        case {"type": "collabAgentToolCall", "tool": str(tool)}:
            return tool
        case {"type": "imageGeneration" | "sleep" as kind}:
            return str(kind)
    return None


def step_output(item: Json) -> str:
    match item:
        case {"aggregatedOutput": str(output)} | {"error": {"message": str(output)}}:
            return output
        case {"type": "fileChange", "changes": list(changes)}:
            return "\n".join(change["diff"] for change in changes)
        case {"result": {"content": list(parts)}}:
            return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in parts)
    return ""


def command(call: Json, site: Site) -> str:
    """A call's command as the model wrote it."""
    return site.with_folder(_unwrapped(call["command"]), call.get("cwd"))


def runs(item: Json, script: str) -> bool:
    """Whether an item runs this script, in one of the system's shells."""
    return _unwrapped(item.get("command", "")) == script


def paths(item: Json) -> tuple[str, ...]:
    pairs = ((change["path"], change["kind"].get("move_path")) for change in item["changes"])
    return tuple(path for pair in pairs for path in pair if path)


def _unwrapped(line: str) -> str:
    try:
        words = shlex.split(line)
    except ValueError:
        return line
    match words:
        case [shell, "-c" | "-lc", script] if _SYSTEM_SHELL.fullmatch(shell):
            return script
    return line
