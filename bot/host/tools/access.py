"""A token for each session, which stands for that session's running turn and nothing else."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.host.tools.hook import Hook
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


class ToolAccess:
    def __init__(self) -> None:
        self._tokens: dict[str, str] = {}
        self._callers: dict[str, Caller] = {}
        self._serving: asyncio.Task[tuple[str, Callable[[], Awaitable[None]]]] | None = None

    async def open_for(self, turn: Turn) -> Tools:
        if not self._serving:
            self._serving = asyncio.create_task(serve(self._callers.get))
        url, _ = await asyncio.shield(self._serving)
        token = self._tokens.setdefault(turn.start.session, secrets.token_urlsafe(24))
        caller = self._callers.setdefault(token, Caller(turn, Hook(f"{url}/hook")))
        caller.turn = turn
        return Tools(f"{url}/mcp", token, turn.start.tools, hook=caller.hook)

    def forget(self, session: str) -> None:
        self._callers.pop(self._tokens.pop(session, ""), None)

    async def close(self) -> None:
        if self._serving:
            _, stop = await self._serving
            await stop()
