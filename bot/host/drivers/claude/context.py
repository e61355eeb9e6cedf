"""How full the context of one Claude Code process is."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from bot.host.drivers.base import Json, Turn
from bot.link.messages import Failed

DEADLINE = 2.0


class ContextMeter:
    """Each reply says what is used. Claude is asked only for the size, and after a compaction."""

    def __init__(self, request: Callable[..., Awaitable[Json]]) -> None:
        self._request = request
        self._size: int | None = None
        self._used = 0
        self._is_compacted = False

    def note_reply(self, turn: Turn, tokens: int) -> None:
        self._used, self._is_compacted = tokens, False
        turn.measure_context(tokens, self._size or 0)

    def note_compaction(self) -> None:
        self._is_compacted = True

    async def complete(self, turn: Turn) -> None:
        """Ask, at the end of a turn, for what its replies have not said."""
        if self._size is not None and not self._is_compacted:
            return
        usage: Json = {}
        with contextlib.suppress(TimeoutError, Failed):
            async with asyncio.timeout(DEADLINE):
                # In full detail, it would have the provider count each part.
                usage = await self._request(subtype="get_context_usage", detail="summary")
        self._size = usage.get("maxTokens", self._size or 0)
        if self._is_compacted:
            self._used, self._is_compacted, turn.fullness = usage.get("totalTokens", 0), False, None
        if self._used:
            turn.measure_context(self._used, self._size or 0)
