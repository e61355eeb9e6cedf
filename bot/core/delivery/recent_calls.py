"""Stores the bots' recent calls, since a platform still counts them after a gateway restarts."""

import asyncio
import contextlib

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
        self._saved = self._count()

    async def load(self) -> None:
        retrying = retries.for_ever(StorageError, "Reading the recent calls")
        document: object = await retrying(self._store.get, *_DOCUMENT)
        stored = convert(document or {}, dict[str, list[CallTimes]])
        for name, rates in self._rates.items():
            rates.recall(stored.get(name, ()))

    async def keep_saving(self) -> None:
        while True:
            await asyncio.sleep(SAVE_EVERY)
            await self.save()

    async def save(self) -> None:
        if (count := self._count()) != self._saved:
            recent = {name: rates.recent() for name, rates in self._rates.items()}
            with contextlib.suppress(StorageError):  # The next round tries again.
                await self._store.put(*_DOCUMENT, recent)
                self._saved = count

    def _count(self) -> int:
        return sum(rates.lasting_calls for rates in self._rates.values())
