"""The tool server's route for the MCP servers that stay outside."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from bot.host.bridges import http_relay, stdio_relay
from bot.host.bridges.bridge import ROUTE, Bridge
from bot.host.bridges.connections import Json
from bot.host.bridges.declarations import HttpServer
from bot.host.permissions.decisions import Decision, Request
from bot.host.permissions.passes import spellings
from bot.host.turns.turn import Turn
from bot.link import rules

if TYPE_CHECKING:
    import aiohttp
    from aiohttp import web


class Caller(Protocol):
    turn: Turn
    bridge: Bridge


def add_to(app: web.Application, caller_of: Callable[[web.Request], Caller]) -> None:
    client = http_relay.new_client()

    async def handle(request: web.Request) -> web.StreamResponse:
        caller = caller_of(request)
        return await _relay(request, caller.bridge, caller.turn, client)

    app.on_cleanup.append(lambda _: client.close())
    for method in ("GET", "POST", "DELETE"):
        app.router.add_route(method, ROUTE + "/{name}", handle)


async def _relay(
    request: web.Request, bridge: Bridge, turn: Turn, client: aiohttp.ClientSession
) -> web.StreamResponse:
    from aiohttp import web

    name, start = request.match_info["name"], turn.start
    if not (server := bridge.servers.get(name)) or start.is_guest or start.permissions == "read":
        raise web.HTTPNotFound
    message = await _message(request) if request.method == "POST" else {}
    if message.get("method") == "tools/call":
        decision = await _permit(name, message.get("params"), bridge, turn)
        if not decision.allow:
            return web.json_response(stdio_relay.error(message.get("id"), decision.reason))
    if isinstance(server, HttpServer):
        # As we read it, so that the server cannot read it in another way.
        body = json.dumps(message).encode() if message else None
        return await http_relay.relay(request, body, server, bridge, client)
    return await stdio_relay.relay(request, message, server, bridge, turn)


async def _message(request: web.Request) -> Json:
    from aiohttp import web

    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(message := await request.json(), dict):
            return message
    raise web.HTTPBadRequest(text="Expected one JSON object.")


async def _permit(server: str, call: Any, bridge: Bridge, turn: Turn) -> Decision:
    """Ask about a call that the turn has not let through, as the agent's shell can get here too."""
    if not (isinstance(call, dict) and isinstance(tool := call.get("name"), str)):
        return Decision(allow=False, reason="The call names no tool.")
    if turn.ending.done():
        return Decision(allow=False, reason="No turn is running.")
    names, arguments = spellings(server, tool), call.get("arguments") or {}
    if rule := rules.denial(turn.start.rules.deny, "tool", names):
        return Decision(allow=False, reason=rules.FORBIDDEN.format(rule=f"tool:{rule}"))
    if turn.passes.use(server, tool, arguments) or server in bridge.trusted:
        return Decision(allow=True)
    body = json.dumps(arguments, indent=2, ensure_ascii=False)
    asked = Request(kind="tool", subjects=names[:1], title=names[0], body=body, language="json")
    decision = await turn.ask(asked)
    turn.passes.use(server, tool, arguments)
    return decision
