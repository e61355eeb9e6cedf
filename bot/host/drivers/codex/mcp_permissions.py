"""Which calls of MCP tools Codex makes without asking, by its user's config.toml."""

from bot.host.bridges.tool_settings import McpTool, Permission
from bot.host.drivers.base import Json


def permission(servers: Json, tool: McpTool) -> Permission:
    entry, hints = servers[tool.server], tool.annotations
    if tool.is_left_out(only=entry.get("enabled_tools"), without=entry.get("disabled_tools")):
        return "deny"
    mode = entry.get("tools", {}).get(tool.name, {}).get("approval_mode")
    only_reads = hints.get("readOnlyHint") is True
    match mode or entry.get("default_tools_approval_mode", "auto"):
        case "approve":
            return "allow"
        case "writes" if only_reads:
            return "allow"
        case "auto" if only_reads and not hints.get("destructiveHint"):
            return "allow"
        case "auto" if hints.get("destructiveHint") is hints.get("openWorldHint") is False:
            return "allow"
    return "ask"
