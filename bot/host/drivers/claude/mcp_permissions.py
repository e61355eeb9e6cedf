"""Which calls of MCP tools Claude Code makes without asking, by its user's settings."""

import re
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from bot.host.bridges.plugins import read_manifest
from bot.host.bridges.tool_settings import McpTool, Permission, ToolSettings
from bot.host.drivers.base import Place
from bot.host.drivers.claude.user_files import SETTINGS

Rules = dict[Permission, list[str]]

_MANAGED = Path("/etc/claude-code/managed-settings.json")
_STRICTEST_FIRST: tuple[Permission, ...] = "deny", "ask", "allow"


def tool_settings(place: Place, workspace: str) -> ToolSettings:
    """It blocks. The workspace's own rules count, because the agent can change its clone's."""
    project = Path(workspace, ".claude")
    files = Path(SETTINGS), project / SETTINGS, project / "settings.local.json", _MANAGED
    layers = [read_manifest(place, file).get("permissions") or {} for file in files]
    rules = {
        kind: [str(rule) for layer in layers for rule in layer.get(kind) or ()]
        for kind in _STRICTEST_FIRST
    }
    for_resources = (kind for kind in rules if "ReadMcpResourceTool" in rules[kind])
    return ToolSettings(partial(permission, rules), resources=next(for_resources, "allow"))


def permission(rules: Rules, tool: McpTool) -> Permission:
    server = f"mcp__{_spelled(tool.server)}"
    for kind in _STRICTEST_FIRST:
        # A rule that allows must name the server in full.
        usable = (it for it in rules[kind] if kind != "allow" or it.startswith(f"{server}__"))
        name = f"{server}__{_spelled(tool.name)}"
        if server in rules[kind] or any(fnmatchcase(name, rule) for rule in usable):
            return kind
    return "ask"


def _spelled(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name, flags=re.ASCII)
