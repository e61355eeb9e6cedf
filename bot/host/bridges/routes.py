"""The tool server's route for the MCP servers that stay outside."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from bot.host.bridges import approvals, http_relay, stdio_relay
from bot.host.bridges.bridge import ROUTE, Bridge
from bot.host.bridges.declarations import HttpServer, Json
from bot.host.bridges.mcp_headers import RELAYED_VERSIONS, check_headers
from bot.host.turns.turn import Turn

if TYPE_CHECKING:
    import aiohttp
    from aiohttp import web

log = logging.getLogger(__name__)

_CHECKED_KEYS = "method", "params", "name", "arguments", "uri"
_UNEXPANDABLE = (
    "The settings of the MCP server {name} have a ${{…}} that cannot be filled in. "
    "Write it as ${{NAME}} or ${{NAME:-default}}."
)


class Caller(Protocol):
    turn: Turn
    bridge: Bridge


def add_to(app: web.Application, caller_of: Callable[[web.Request], Caller]) -> None:
    client = http_relay.new_client()

    async def handle(request: web.Request) -> web.StreamResponse:
        check_headers(request, RELAYED_VERSIONS)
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
    if name in bridge.unexpandable:
        problem = _UNEXPANDABLE.format(name=name)
        log.warning("%s", problem)
        return web.json_response(stdio_relay.error(message.get("id"), problem))
    if not (decision := await approvals.permit(name, message, bridge, turn)).allow:
        return web.json_response(stdio_relay.error(message.get("id"), decision.reason))
    if isinstance(server, HttpServer):
        return await http_relay.relay(request, message, server, bridge, client)
    return await stdio_relay.relay(request, message, server, bridge, turn)


async def _message(request: web.Request) -> Json:
    from aiohttp import web

    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(message := await request.json(), dict) and _is_unambiguous(message):
            return message
    raise web.HTTPBadRequest(text="Expected one JSON-RPC message.")


def _is_unambiguous(message: Json) -> bool:
    """Some servers ignore the case of keys, and would obey a `Method` that was not checked."""
    params = message.get("params")
    keys = *message, *(params if isinstance(params, dict) else ())
    return not any(key.casefold() in _CHECKED_KEYS and key not in _CHECKED_KEYS for key in keys)
