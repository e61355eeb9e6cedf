"""Broadcasts changes to the open pages."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from connectors.errors import TryAgain
from connectors.web.records import Chat, Entry

MAX_FOLLOWERS = 100
MAX_BACKLOG = 500


@dataclass(frozen=True, slots=True, kw_only=True)
class Removed:
    id: str
    chat: str


Change = Chat | Entry | Removed


class Follower:
    """One page's pending changes, the latest of each thing. It is closed if far behind."""

    def __init__(self) -> None:
        self.is_open = True
        self._backlog: dict[tuple[str, ...], Change] = {}
        self._has_news = asyncio.Event()

    def add(self, change: Change) -> None:
        if not self.is_open:
            return
        key = (change.id,) if isinstance(change, Chat) else (change.chat, change.id)
        self._backlog[key] = change
        self._has_news.set()
        if len(self._backlog) > MAX_BACKLOG:
            self._backlog.clear()
            self.close()

    def close(self) -> None:
        self.is_open = False
        self._has_news.set()

    async def take(self, *, patience: float) -> list[Change]:
        """All that is waiting, or nothing after `patience` seconds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                await self._has_news.wait()
        self._has_news.clear()
        backlog, self._backlog = self._backlog, {}
        return list(backlog.values())


class Feed:
    def __init__(self) -> None:
        self._followers: set[Follower] = set()

    def publish(self, change: Change) -> None:
        for follower in self._followers:
            follower.add(change)

    @contextmanager
    def follow(self) -> Iterator[Follower]:
        if len(self._followers) >= MAX_FOLLOWERS:
            raise TryAgain(f"{MAX_FOLLOWERS} pages are connected already; close one")
        follower = Follower()
        self._followers.add(follower)
        try:
            yield follower
        finally:
            self._followers.remove(follower)

    def dismiss_all(self) -> None:
        for follower in self._followers:
            follower.close()
