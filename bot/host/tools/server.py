"""The few methods of MCP that tools need, and the route for hooks, over HTTP on loopback."""

from __future__ import annotations

import asyncio
import contextlib
import json
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bot.base.release import version
from bot.host.bridges import routes as bridges
from bot.host.bridges.bridge import Bridge
from bot.host.bridges.configured import calls
from bot.host.bridges.configured.pool import ServerPool
from bot.host.bridges.mcp_headers import VERSIONS, check_headers
from bot.host.credentials import proxy as model_proxy
from bot.host.remote import routes as remote
from bot.host.tools.hook import HOOK_TOOL, Hook, Json
from bot.host.tools.registry import TOOL_SERVER, ToolError, offered, run
from bot.host.turns.turn import Turn

if TYPE_CHECKING:
    # aiohttp doubles the host's size, and a host of plain commands never needs it.
    from aiohttp import web

KEEP_ALIVE = 15.0
MAX_REQUEST = 64 * 2**20
"""A hook sends the whole of a file that is to be written."""


@dataclass(slots=True)
class Caller:
    """What a session's token stands for."""

    turn: Turn
    """The running turn, or else the last."""
    hook: Hook
    bridge: Bridge
    pool: ServerPool


FindCaller = Callable[[str], Caller | None]


async def serve(
    listener: socket.socket, protocol: asyncio.Future[web.Server], find_caller: FindCaller
) -> None:
    """Serve until cancelled. Connections wait in the listener's queue while aiohttp loads.

    `protocol` is then given what serves a connection that was accepted elsewhere.
    """
    await asyncio.to_thread(import_module, "aiohttp.web")
    from aiohttp import web

    app = web.Application(client_max_size=MAX_REQUEST)
    app.router.add_post("/mcp", partial(_handle_mcp, find_caller))
    app.router.add_post("/mcp/{name}", partial(_handle_configured, find_caller))
    app.router.add_post("/hook", partial(_handle_hook, find_caller))
    app.router.add_route("*", "/remote/{path:.+}", partial(_handle_remote, find_caller))
    model_proxy.add_to(app)
    bridges.add_to(app, partial(_caller_of, find_caller))
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.5)
    await runner.setup()
    assert runner.server
    protocol.set_result(runner.server)
    try:
        await web.SockSite(runner, listener).start()
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()


def _caller_of(find_caller: FindCaller, request: web.Request) -> Caller:
    from aiohttp import web

    caller = find_caller(request.headers.get("Authorization", "").removeprefix("Bearer "))
    if not caller:
        raise web.HTTPUnauthorized
    return caller


async def _handle_remote(find_caller: FindCaller, request: web.Request) -> web.StreamResponse:
    return await remote.handle(_caller_of(find_caller, request).turn, request)


async def _receive(find_caller: FindCaller, request: web.Request) -> tuple[Caller, Json]:
    from aiohttp import web

    caller = _caller_of(find_caller, request)
    with contextlib.suppress(ValueError):
        if isinstance(message := await request.json(), dict):
            return caller, message
    raise web.HTTPBadRequest(text="Expected one JSON object.")


async def _handle_hook(find_caller: FindCaller, request: web.Request) -> web.StreamResponse:
    caller, call = await _receive(find_caller, request)
    judging = caller.hook.judge(caller.turn, call)
    return await _stream(request, "application/json", judging, lambda _: "\n", json.dumps)


async def _handle_mcp(find_caller: FindCaller, request: web.Request) -> web.StreamResponse:
    from aiohttp import web

    check_headers(request, VERSIONS)
    caller, message = await _receive(find_caller, request)
    turn = caller.turn
    match message:
        case {"id": name, "method": "tools/call", "params": dict(params)} if (
            params.get("name") == HOOK_TOOL
        ):
            return await _stream_result(request, name, params, _call_hook(caller, params))
        case {"id": name, "method": "tools/call", "params": dict(params)}:
            return await _stream_result(request, name, params, _call(turn, params))
        case {"id": name, "method": str(method)}:
            listed = [
                {"name": tool.name, "description": tool.description, "inputSchema": tool.schema}
                for tool in offered(turn)
            ]
            answer = _answer(method, message, TOOL_SERVER, listed)
            return web.json_response({"jsonrpc": "2.0", "id": name, **answer})
    return web.Response(status=202)


async def _handle_configured(find_caller: FindCaller, request: web.Request) -> web.StreamResponse:
    """Stand in for one of bot.yaml's servers. Nothing but a judged call reaches the server."""
    from aiohttp import web

    check_headers(request, VERSIONS)
    caller, message = await _receive(find_caller, request)
    turn, client = caller.turn, caller.pool.client(request.match_info["name"])
    if not client or client.spec not in turn.start.mcp_servers:
        raise web.HTTPNotFound
    match message:
        case {"id": name, "method": "tools/call", "params": dict(params)}:
            call = calls.call(caller.pool, client, turn, name, params)
            return await _stream_result(request, name, params, call)
        case {"method": "notifications/cancelled", "params": {"requestId": name}}:
            calls.cancel(caller.pool, client, name)
        case {"id": name, "method": str(method)}:
            listed = [*(client.tools or {}).values()]
            answer = _answer(method, message, client.spec.name, listed, client.instructions)
            return web.json_response({"jsonrpc": "2.0", "id": name, **answer})
    return web.Response(status=202)


def _answer(
    method: str, message: Json, server: str, tools: list[Json], instructions: str = ""
) -> Json:
    match method, message:
        case "initialize", {"params": {"protocolVersion": wanted}}:
            result: Json = {
                "protocolVersion": wanted if wanted in VERSIONS else VERSIONS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": server, "version": version()},
                **({"instructions": instructions} if instructions else {}),
            }
            return {"result": result}
        case "tools/list", _:
            return {"result": {"tools": tools}}
        case "ping", _:
            return {"result": {}}
    return {"error": {"code": -32601, "message": f"no method {method}"}}


async def _call(turn: Turn, params: Json) -> Json:
    try:
        if turn.ending.done():
            raise ToolError("No turn is running.")
        name, arguments = str(params.get("name")), params.get("arguments") or {}
        result = await run(turn, name, arguments)
    except ToolError as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    images = (
        {"type": "image", "mimeType": it.media_type, "data": it.base64} for it in result.images
    )
    return {"content": [{"type": "text", "text": result.text}, *images], "isError": False}


async def _call_hook(caller: Caller, params: Json) -> Json:
    """Answer in the form of a PreToolUse hook, where an empty object means no objection.

    A verdict's `command` runs in place of the model's.
    """
    verdict = await caller.hook.judge(caller.turn, params.get("arguments"))
    veto = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        # A veto without a reason is taken for a broken hook, and the call runs.
        "permissionDecisionReason": verdict["reason"].strip() or "Denied.",
    }
    output = {} if verdict["allow"] else {"hookSpecificOutput": veto}
    if command := verdict.get("command"):
        swap = {"permissionDecision": "allow", "updatedInput": {"command": command}}
        output = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **swap}}
    return {"content": [{"type": "text", "text": json.dumps(output)}], "isError": False}


async def _stream_result(
    request: web.Request, name: Any, params: Json, call: Awaitable[Json]
) -> web.StreamResponse:
    def event(**message: Any) -> str:
        return f"data: {json.dumps({'jsonrpc': '2.0', **message})}\n\n"

    def beat(count: int) -> str:
        if (token := (params.get("_meta") or {}).get("progressToken")) is None:
            return ": waiting\n\n"
        progress = {"progressToken": token, "progress": count}
        return event(method="notifications/progress", params=progress)

    return await _stream(
        request, "text/event-stream", call, beat, lambda result: event(id=name, result=result)
    )


async def _stream(
    request: web.Request,
    content_type: str,
    call: Awaitable[Json],
    beat: Callable[[int], str],
    finish: Callable[[Json], str],
) -> web.StreamResponse:
    """Answer with signs of life meanwhile, as a call may wait long and clients give up."""
    from aiohttp import web

    response = web.StreamResponse(headers={"Content-Type": content_type})
    work, beats = asyncio.ensure_future(call), 0
    try:
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            while not (await asyncio.wait([work], timeout=KEEP_ALIVE))[0]:
                beats += 1
                await response.write(beat(beats).encode())
            await response.write(finish(work.result()).encode())
    finally:
        work.cancel()
    return response
