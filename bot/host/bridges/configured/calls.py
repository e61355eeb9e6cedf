"""Judges and makes a call of a server's tool, whether the agent or its shell has asked for it."""

import asyncio
import logging
from typing import Any

from bot.host.bridges import approvals
from bot.host.bridges.configured.client import McpClient, Unavailable, failed_call
from bot.host.bridges.configured.pool import ServerPool
from bot.host.bridges.declarations import Json
from bot.host.permissions.passes import McpCall, spellings
from bot.host.turns.turn import Turn

log = logging.getLogger(__name__)


async def call(pool: ServerPool, client: McpClient, turn: Turn, id_: Any, params: Json) -> Json:
    key = client.spec.name, repr(id_)
    work = pool.calls[key] = asyncio.create_task(_call(client, turn, params))
    either: list[asyncio.Future[Any]] = [work, turn.ending]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if work.done() and not work.cancelled():
            return work.result()
        return failed_call("No turn is running." if turn.ending.done() else "It was cancelled.")
    finally:
        work.cancel()
        if pool.calls.get(key) is work:
            del pool.calls[key]


def cancel(pool: ServerPool, client: McpClient, id_: Any) -> None:
    """Drop a call that the agent no longer waits for, so that a late approval does not run it."""
    if work := pool.calls.get((client.spec.name, repr(id_))):
        work.cancel()


async def _call(client: McpClient, turn: Turn, params: Json) -> Json:
    server, tool, arguments = client.spec.name, params.get("name"), params.get("arguments") or {}
    # A server might take another spelling for a tool that a rule denies.
    if not (isinstance(tool, str) and tool in (client.tools or ())):
        return failed_call("There is no such tool.")
    if not isinstance(arguments, dict):
        return failed_call("Wrong arguments: expected an object")
    asked = McpCall((*spellings(server, tool), f"mcp__{server}"), arguments)
    if not (decision := await approvals.judge(asked, "ask", turn)).allow:
        return failed_call(decision.reason or "Denied.")
    turn.has_used_tools = True
    try:
        return await client.call(tool, arguments)
    except Unavailable as error:
        log.warning("The MCP server %s %s", server, error)
        turn.mcp_problems[server] = error.problem
        # Its own last words may hold a secret of which we know nothing.
        cause = str(error) if error.problem == "timed_out" else "is not available"
        return failed_call(f"The MCP server {server} {cause}. The call may or may not have run.")
    finally:
        turn.touch()
