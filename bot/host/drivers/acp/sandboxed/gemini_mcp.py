"""Which calls of MCP tools Gemini asks about, and the words in which it asks."""

import json
from typing import Any

from bot.host.bridges.tool_settings import McpTool, Permission
from bot.host.drivers.base import Json

MAX_EXPLANATION = 500

_REMARKS = "description", "explanation", "reason", "thought"


def permission(servers: Json, tool: McpTool) -> Permission:
    entry = servers[tool.server]
    only = entry.get("includeTools") and [it.partition("(")[0] for it in entry["includeTools"]]
    if tool.is_left_out(only=only, without=entry.get("excludeTools")):
        return "deny"
    return "allow" if entry.get("trust") else "ask"


def wording(tool: McpTool, arguments: Json) -> str:
    """A title, and below it an explanation. Should Gemini change these, people are asked twice."""
    given = {key: value for key, value in arguments.items() if key.lower() not in _REMARKS}
    said = [it.strip() for key, it in arguments.items() if key not in given and isinstance(it, str)]
    if isinstance(title := given.get("command"), str) and title.strip():
        del given["command"]
        said = [f"[{_listed(given)}]", *said] if given else said
    elif given:
        title = f"{tool.name}({_listed(given)})"
    else:
        title = f"{tool.name} ({tool.server} MCP Server)"
    if len(explanation := " ".join(filter(None, said))) > MAX_EXPLANATION:
        explanation = f"{explanation[:MAX_EXPLANATION]}..."
    return f"{title}\n{explanation}".strip()


def _listed(arguments: Json) -> str:
    return ", ".join(f"{key}: {_written(value)}" for key, value in arguments.items())


def _written(value: Any) -> str:
    match value:
        case str():
            return value
        case list():
            return f"[{', '.join(map(_written, value))}]"
        case dict():
            return f"({_listed(value)})"
    return json.dumps(value)
