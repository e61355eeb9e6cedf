"""Codex's calls and requests as requests of ours, and the answers that need no screening."""

import json
from collections.abc import Awaitable, Callable

from bot.host.drivers import questions
from bot.host.drivers.base import Decision, Json, Request, Site, Turn
from bot.host.drivers.codex import items
from bot.host.drivers.jsonrpc import METHOD_NOT_FOUND, RpcError


async def respond(
    turn: Turn, method: str, params: Json, allows: Callable[[Decision], Awaitable[bool]]
) -> Json:
    match method:
        case "item/permissions/requestApproval":
            wanted = params["permissions"]
            request = tool("request_permissions", wanted, params.get("reason"), leaves_sandbox=True)
            return {
                "permissions": wanted if await allows(await turn.ask(request)) else {},
                "scope": "turn",
            }
        case "mcpServer/elicitation/request":
            if (call := _mcp_call(params)) and await allows(await turn.ask(call)):
                return {"action": "accept", "content": {}}
            return {"action": "decline"}
        case "item/tool/requestUserInput":
            return {"answers": await _answers(turn, params["questions"])}
    raise RpcError(METHOD_NOT_FOUND, f"Crewline does not answer {method}.")


def shell(command: str, reason: str | None, *, leaves_sandbox: bool) -> Request:
    return Request(
        kind="run",
        subjects=(command,),
        title=_titled("Shell", reason),
        body=command,
        language="bash",
        leaves_sandbox=leaves_sandbox,
        tool="exec_command",
    )


def unsandboxed(params: Json, site: Site) -> Request:
    """A command that Codex asks about, and that may therefore run outside its sandbox."""
    wider = {
        key: params[key]
        for key in ("networkApprovalContext", "additionalPermissions")
        if params.get(key)
    }
    if wider or params.get("kind", "command") != "command" or not params.get("command"):
        # More than a command is asked for, so the card must show more.
        asked = {key: params.get(key) for key in ("kind", "command", "cwd")}
        return tool("exec_command", asked | wider, params.get("reason"), leaves_sandbox=True)
    return shell(items.command(params, site), params.get("reason"), leaves_sandbox=True)


def tool(
    name: str, arguments: object, reason: str | None = None, *, leaves_sandbox: bool = False
) -> Request:
    return Request(
        kind="tool",
        subjects=(name,),
        title=_titled(name, reason),
        body=json.dumps(arguments or {}, indent=2, ensure_ascii=False, sort_keys=True),
        language="json",
        leaves_sandbox=leaves_sandbox,
    )


def _mcp_call(params: Json) -> Request | None:
    """The request for an MCP call. None for a server's own form or link, which no card shows."""
    meta: Json = params.get("_meta") or {}
    match meta:
        case {"codex_approval_kind": "mcp_tool_call", "tool_name": str(name)}:
            return tool(f"mcp__{params['serverName']}__{name}", meta.get("tool_params"))
    return None


def _titled(title: str, reason: str | None) -> str:
    return (f"{title} ({reason})" if reason else title)[:300]


async def _answers(turn: Turn, asked: list[Json]) -> Json:
    answers = {}
    for question in asked:
        # A chat is no place for a secret.
        if question.get("isSecret") or not (chosen := await questions.ask(turn, question)):
            break
        answers[question["id"]] = {"answers": list(chosen)}
    return answers
