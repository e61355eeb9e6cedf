"""Decides whether a request is passed on. It may come from the agent, or from the agent's shell."""

import json

from bot.host.bridges.bridge import Bridge
from bot.host.bridges.declarations import Json
from bot.host.bridges.tool_settings import McpTool, Permission
from bot.host.permissions.decisions import Decision, Request
from bot.host.permissions.passes import McpCall, spellings
from bot.host.turns.turn import Turn
from bot.link import rules

_RESOURCE_TOOLS = "read_mcp_resource", "ReadMcpResourceTool"
"""The agents' own tools that read a server's resource."""


async def permit(server: str, message: Json, bridge: Bridge, turn: Turn) -> Decision:
    """Judge a call of a tool or a read of a resource. Other messages are passed on as they are."""
    settings = bridge.tool_settings
    match message:
        case {"method": "tools/call", "params": {"name": str(name)} as params} if isinstance(
            arguments := params.get("arguments") or {}, dict
        ):
            tool = McpTool(server, name, bridge.annotations.get((server, name), {}))
            wording = settings.wording(tool, arguments) if settings.wording else ""
            call = McpCall(spellings(server, name), arguments, wording)
            return await judge(call, settings.permission(tool), turn)
        case {"method": "resources/read", "params": {"uri": str(uri)}}:
            # Gemini asks about a resource by its title, which this request does not have.
            call = McpCall(_RESOURCE_TOOLS, {"server": server, "uri": uri}, wording=None)
            return await judge(call, settings.resources, turn)
        case {"method": "tools/call" | "resources/read"}:
            return Decision(allow=False, reason="The request is malformed.")
    return Decision(allow=True)


async def judge(call: McpCall, permission: Permission, turn: Turn) -> Decision:
    """Let through a call that the turn has already judged, and put any other to the turn now."""
    if turn.ending.done():
        return Decision(allow=False, reason="No turn is running.")
    name, body = call.names[0], json.dumps(call.arguments, indent=2, ensure_ascii=False)
    request = Request(kind="tool", subjects=(name,), title=name, body=body, language="json")
    if rule := rules.denial(turn.start.rules.deny, "tool", call.names):
        return turn.refuse(request, rules.FORBIDDEN.format(rule=f"tool:{rule}"))
    if permission == "deny":
        return Decision(allow=False, reason="The user's settings turn this tool off.")
    needs_approval = permission == "ask"
    if turn.passes.use(call, needs_approval=needs_approval):
        return Decision(allow=True)
    decision = await (turn.ask if needs_approval else turn.screen)(request)
    if decision.allow:  # Its pass would let a second call through.
        turn.passes.use(call, needs_approval=needs_approval)
    return decision
