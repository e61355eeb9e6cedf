"""The tool server's route for bridged servers. It is imported late, as it needs aiohttp."""

import contextlib
import json
from collections.abc import AsyncIterator, Callable
from typing import Protocol

import aiohttp
from aiohttp import web

from bot.host.bridges import http_relay, stdio_relay
from bot.host.bridges.bridge import ROUTE, Bridge
from bot.host.bridges.connections import Json
from bot.host.bridges.declarations import HttpServer
from bot.host.turns.turn import Turn
from bot.link import rules

_CLIENT = web.AppKey("bridge_client", aiohttp.ClientSession)


class Caller(Protocol):
    turn: Turn
    bridge: Bridge


def add_routes(app: web.Application, find_caller: Callable[[str], Caller | None]) -> None:
    async def handle(request: web.Request) -> web.StreamResponse:
        caller = find_caller(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if not caller:
            raise web.HTTPUnauthorized
        return await _relay(request, caller.bridge, caller.turn)

    app.cleanup_ctx.append(_keep_client)
    for method in ("GET", "POST", "DELETE"):
        app.router.add_route(method, ROUTE + "/{name}", handle)


async def _keep_client(app: web.Application) -> AsyncIterator[None]:
    async with http_relay.new_client() as app[_CLIENT]:
        yield


async def _relay(request: web.Request, bridge: Bridge, turn: Turn) -> web.StreamResponse:
    name, start = request.match_info["name"], turn.start
    if not (server := bridge.servers.get(name)) or start.is_guest or start.permissions == "read":
        raise web.HTTPNotFound
    message = await _message(request) if request.method == "POST" else {}
    if refusal := _refusal(name, message, turn):
        return web.json_response(stdio_relay.error(message.get("id"), refusal))
    if isinstance(server, HttpServer):
        # As we read it, so that the server cannot read it in another way.
        body = json.dumps(message).encode() if message else None
        return await http_relay.relay(request, body, server, bridge, request.app[_CLIENT])
    return await stdio_relay.relay(request, message, server, bridge, turn)


async def _message(request: web.Request) -> Json:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(message := await request.json(), dict):
            return message
    raise web.HTTPBadRequest(text="Expected one JSON object.")


def _refusal(server: str, message: Json, turn: Turn) -> str | None:
    """Apply the deny rules again, since the agent's shell can reach this route too."""
    match message:
        case {"method": "tools/call", "params": {"name": str(tool)}}:
            if rule := rules.denial(turn.start.rules.deny, "tool", [f"mcp__{server}__{tool}"]):
                return rules.FORBIDDEN.format(rule=f"tool:{rule}")
    return None
