"""A token for each session, which stands for that session's running turn and nothing else."""

import asyncio
import secrets
import socket
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bot.host.bridges.bridge import Bridge
from bot.host.bridges.configured.pool import Listings, ServerPool
from bot.host.network.egress import SERVICES
from bot.host.tools.hook import Hook
from bot.host.tools.registry import TOOL_SERVER
from bot.host.tools.server import Caller, serve
from bot.host.turns.turn import Turn
from bot.link.messages import ToolSpec


@dataclass(frozen=True, slots=True)
class Tools:
    """Our MCP server, over HTTP. Its tools need no approval, and one may wait long for a person."""

    url: str
    token: str = field(repr=False)
    """For `Authorization: Bearer`. Other users can read a command line, so keep it off that."""
    offered: tuple[ToolSpec, ...] = ()
    """An agent lists its tools once, so a turn that is offered others needs a new runner."""
    hook: Hook = field(default_factory=Hook, compare=False)
    bridge: Bridge = field(default_factory=Bridge, compare=False)
    pool: ServerPool = field(default_factory=ServerPool, compare=False)
    configured: Listings = field(default_factory=dict)
    """The MCP servers of bot.yaml that the agent is to be given, with their tools."""

    @property
    def servers(self) -> dict[str, str]:
        """The URL of each server for the agent, by name. All take the token, and may wait long."""
        return {TOOL_SERVER: self.url, **{name: f"{self.url}/{name}" for name in self.configured}}


class ToolAccess:
    def __init__(self) -> None:
        self._tokens: dict[str, str] = {}
        self._callers: dict[str, Caller] = {}
        self._serving: asyncio.Task[None] | None = None
        self._url = ""

    async def open_for(self, turn: Turn) -> Tools:
        url = self.listen()
        token = self._tokens.setdefault(turn.start.session, secrets.token_urlsafe(24))
        new = Caller(turn, Hook(f"{url}/hook"), Bridge(url, token), ServerPool())
        caller = self._callers.setdefault(token, new)
        caller.turn = turn
        return Tools(f"{url}/mcp", token, turn.start.tools, caller.hook, caller.bridge, caller.pool)

    def forget(self, session: str) -> None:
        self._callers.pop(self._tokens.pop(session, ""), None)

    async def close(self) -> None:
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving])

    def listen(self) -> str:
        """Return the server's URL without waiting for it, so that it starts beside the agent."""
        if not self._serving:
            listener = socket.create_server(("127.0.0.1", 0))
            self._url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            protocol = asyncio.get_running_loop().create_future()
            SERVICES[listener.getsockname()] = partial(_hand_over, protocol)
            self._serving = asyncio.create_task(serve(listener, protocol, self._callers.get))
            self._serving.add_done_callback(lambda _: listener.close())
        elif self._serving.done():
            self._serving.result()  # It failed, and no agent starts without its hook.
        return self._url


async def _hand_over(protocol: asyncio.Future[Any], connection: socket.socket) -> None:
    """Have the server answer a connection that was made inside a sandbox."""
    factory = await asyncio.shield(protocol)
    await asyncio.get_running_loop().connect_accepted_socket(factory, connection)
