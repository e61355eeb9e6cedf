"""Serves a stdio server over MCP's streamable HTTP."""

from __future__ import annotations

import asyncio
import contextlib
import json
import logging
from typing import TYPE_CHECKING, Any

from bot.base.deadlines import within
from bot.host.bridges.bridge import Bridge
from bot.host.bridges.connections import Connection, Stream
from bot.host.bridges.declarations import Json, StdioServer
from bot.host.bridges.listings import ListingReader
from bot.host.turns.turn import Turn
from bot.link.messages import Failed

if TYPE_CHECKING:
    from aiohttp import web

log = logging.getLogger(__name__)

KEEP_ALIVE = 15.0
START_DEADLINE = 300.0
"""Agents give up sooner, unless their user has told them to wait."""
_SESSION = "Mcp-Session-Id"
# Its own output may quote its secret, so that goes only to the log.
_ENDED = "The MCP server has ended. The log of Crewline's host says why."
_NOT_STARTED = "The MCP server did not start. The log of Crewline's host says why."


def error(request: Any, text: str) -> Json:
    return {"jsonrpc": "2.0", "id": request, "error": {"code": -32603, "message": text}}


async def relay(
    request: web.Request, message: Json, server: StdioServer, bridge: Bridge, turn: Turn
) -> web.StreamResponse:
    from aiohttp import web

    name = request.match_info["name"]
    match message:
        case {"method": "initialize", "id": int() | str(), "params": {"capabilities": dict(able)}}:
            if bridge.placements[name] == "outside":
                able.pop("roots", None)
            return await _initialize(name, message, server, bridge, turn)
    if not (key := request.headers.get(_SESSION)):
        raise web.HTTPBadRequest(text="Send `initialize` first.")
    connection = bridge.connections.get(key)
    if not (connection and connection.is_open and connection.name == name):
        raise web.HTTPNotFound(text=_ENDED)  # This tells a client to connect again.
    match request.method, message:
        case "GET", _:
            return await _stream(request, connection.unprompted)
        case "DELETE", _:
            await asyncio.shield(bridge.disconnect(key))
            return web.Response()
        case _, {"method": "tools/list", "id": int() | str() as asked}:
            listing = json.dumps(await _answer(connection, message) or error(asked, _ENDED))
            ListingReader(name, bridge.annotations).feed(listing.encode())
            return web.json_response(text=listing)
        case _, {"method": _, "id": int() | str() as asked}:
            with connection.awaiting(asked) as stream:
                await connection.send(message)
                return await _stream(request, stream, last_words=error(asked, _ENDED))
    await connection.send(message)
    return web.Response(status=202)


async def _initialize(
    name: str, message: Json, server: StdioServer, bridge: Bridge, turn: Turn
) -> web.Response:
    from aiohttp import web

    key, answer = "", None
    try:
        key = await bridge.connect(name, server, turn.site, turn.paths)
        answer = await within(START_DEADLINE, _answer(bridge.connections[key], message))
    except Failed as problem:
        log.warning("MCP server %s did not start: %s", name, problem.failure)
    except TimeoutError:
        log.warning("MCP server %s did not answer in time", name)
    finally:
        if not answer or "error" in answer:
            await asyncio.shield(bridge.disconnect(key))
    if not answer:
        return web.json_response(error(message["id"], _NOT_STARTED))
    return web.json_response(answer, headers={_SESSION: key})


async def _answer(connection: Connection, message: Json) -> Json | None:
    """Send a request and return its answer, without what the server says meanwhile."""
    with connection.awaiting(message["id"]) as stream:
        await connection.send(message)
        while (said := await stream.get()) and "method" in said:
            pass
        return said


async def _stream(
    request: web.Request, stream: Stream, last_words: Json | None = None
) -> web.StreamResponse:
    """Pass on what the server says up to an answer, with signs of life while it is silent."""
    from aiohttp import web

    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
        while True:
            try:
                said = await within(KEEP_ALIVE, stream.get()) or last_words
            except TimeoutError:
                await response.write(b": waiting\n\n")
                continue
            if said:
                await response.write(f"event: message\ndata: {json.dumps(said)}\n\n".encode())
            if not said or "method" not in said:
                break
    return response
