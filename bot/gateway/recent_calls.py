"""Stores the bots' recent calls, since a platform still counts them after a gateway restarts."""

import asyncio

from msgspec import convert

from bot.base import retries
from bot.core.delivery.rates import CallTimes
from bot.core.gateway import Gateway
from storage.documents import Documents
from storage.errors import StorageError

SAVE_EVERY = 1.0
_DOCUMENT = "rates", "recent calls"


class RecentCalls:
    def __init__(self, gateway: Gateway) -> None:
        self._rates = {name: bot.rates for name, bot in gateway.bots.items()}
        self._store = Documents(gateway.database, "delivery")
        self._has_news = asyncio.Event()
        for rates in self._rates.values():
            rates.has_news = self._has_news

    async def load(self) -> None:
        retrying = retries.for_ever(StorageError, "Reading the recent calls")
        document: object = await retrying(self._store.get, *_DOCUMENT)
        stored = convert(document or {}, dict[str, list[CallTimes]])
        for name, rates in self._rates.items():
            rates.recall(stored.get(name, ()))

    async def keep_saving(self) -> None:
        while await self._has_news.wait():
            await asyncio.sleep(SAVE_EVERY)
            await self.save()

    async def save(self) -> None:
        if self._has_news.is_set():
            self._has_news.clear()
            recent = {name: rates.recent() for name, rates in self._rates.items()}
            try:
                await self._store.put(*_DOCUMENT, recent)
            except StorageError:
                self._has_news.set()
