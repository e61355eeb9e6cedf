"""Batches writes: callers that arrive during one write share the next."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")


class Batcher(Generic[T]):
    """Writes items in the order that they came. A failed write fails all of its callers."""

    def __init__(self, write: Callable[[Sequence[T]], Awaitable[object]]) -> None:
        self._write = write
        self._waiting: list[T] = []
        self._next: asyncio.Task[None] | None = None
        self._in_order = asyncio.Lock()

    async def add(self, item: T) -> None:
        self._waiting.append(item)
        if not self._next:
            self._next = asyncio.create_task(self._flush())
            # Retrieve the exception here, because all of its callers may have been cancelled.
            self._next.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(self._next)

    async def _flush(self) -> None:
        async with self._in_order:
            items, self._waiting, self._next = self._waiting, [], None
            await self._write(items)
